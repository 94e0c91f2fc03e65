//! A link between two machines that a test can stall and cut.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};

#[derive(Default)]
struct State {
    is_stalled: bool,
    /// Bytes that have come since it stalled.
    held: usize,
    streams: Vec<TcpStream>,
}

#[derive(Clone)]
pub struct Link {
    pub url: String,
    state: Arc<(Mutex<State>, Condvar)>,
}

impl Link {
    pub fn to(target: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let link = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let (this, target) = (link.clone(), target.to_owned());
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(&target) else { continue };
                this.carry(&near, &far);
                this.carry(&far, &near);
            }
        });
        link
    }

    /// Everything is kept, and arrives when it flows again.
    pub fn stall(&self, is_stalled: bool) {
        let mut state = self.state.0.lock().unwrap();
        (state.is_stalled, state.held) = (is_stalled, 0);
        self.state.1.notify_all();
    }

    pub fn is_holding(&self) -> bool {
        self.state.0.lock().unwrap().held > 0
    }

    pub fn cut(&self) {
        for stream in self.state.0.lock().unwrap().streams.drain(..) {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    fn carry(&self, from: &TcpStream, to: &TcpStream) {
        let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
        self.state.0.lock().unwrap().streams.push(to.try_clone().unwrap());
        let state = self.state.clone();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                let mut now = state.0.lock().unwrap();
                now.held += length;
                drop(state.1.wait_while(now, |it| it.is_stalled));
                let _ = to.write_all(&buffer[..length]);
            }
            let _ = to.shutdown(Shutdown::Write);
        });
    }
}
