//! The sandbox's first process. When it ends, the kernel ends all the others; it ends with its
//! program, or as soon as the process that started the sandbox is gone.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fs;
use std::io::{self, Read};
use std::net::{Ipv4Addr, Shutdown, TcpListener};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process_group, setpgid, wait};

use crate::channel::{self, Frame, Job, Order, OrderResult, Program};
use crate::stamp::FileStamp;
use crate::{kernel, paths};

/// How much of a failed job's error output is passed on.
const MAX_JOB_ERRORS: u64 = 4096;
/// Further connections to a forwarded port are closed at once.
const MAX_PORT_CONNECTIONS: usize = 128;

/// The running job and where its exit status goes. Only the reaper ever waits for a process.
#[derive(Default)]
struct Reaper {
    job: Mutex<Option<(Pid, Sender<bool>)>>,
    job_started: Condvar,
}

pub fn run() -> Result<Infallible> {
    ensure!(process::id() == 1, "this is the first process of a sandbox, not a command");
    close_inherited_descriptors();
    let channel = UnixStream::connect(paths::socket(paths::INIT_SOCKET))?;
    let Frame::Message(Order::Begin { job_environment, max_processes, program }) =
        channel::receive(&channel)?
    else {
        bail!("the first order must be to begin");
    };
    let begun = kernel::confine(max_processes).and_then(|()| program.map(launch).transpose());
    channel::send(&channel, &reported(&begun))?;
    let program = begun?;

    let reaper = Arc::new(Reaper::default());
    let (orders, jobs) = (channel.try_clone()?, Arc::clone(&reaper));
    thread::spawn(move || {
        while let Ok(Frame::Message(Order::Job(job))) = channel::receive(&orders) {
            let _ =
                channel::send(&orders, &reported(&run_job(job, &job_environment, &orders, &jobs)));
        }
        process::exit(1)
    });
    thread::spawn(move || {
        // Asking for no event still reports a hang-up, and does so while a job is running.
        let _ = rustix::io::retry_on_intr(|| {
            poll(&mut [PollFd::new(&channel, PollFlags::empty())], None)
        });
        process::exit(1)
    });
    reaper.reap(program)
}

fn reported<T>(result: &Result<T>) -> OrderResult {
    result.as_ref().map(drop).map_err(|error| format!("{error:#}"))
}

/// A descriptor left open by whoever started st would lead out of the sandbox.
fn close_inherited_descriptors() {
    let names = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<i32> =
        names.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for fd in open.into_iter().filter(|fd| *fd > 2) {
        // SAFETY: this process has opened nothing yet, so no value owns any of these.
        unsafe { libc::close(fd) };
    }
}

/// Starts the program as the foreground of the terminal.
fn launch(program: Program) -> Result<Pid> {
    let [file, arguments @ ..] = &program.argv[..] else { bail!("there is no command") };
    ensure!(
        FileStamp::of(&fs::metadata(file)?).same_but_for_links(&program.stamp),
        "the binary in the sandbox is not the file that was checked"
    );
    for (port, socket) in &program.ports {
        forward(*port, paths::socket(socket))
            .with_context(|| format!("cannot open port {port}"))?;
    }
    let mut command = Command::new(file);
    if let Some(prelude) = &program.prelude {
        command = Command::new("/bin/sh");
        command.arg("-c").args(prelude).arg(file);
    }
    command.args(arguments).env_clear().envs(&program.environment).current_dir(&program.directory);
    command.stderr(io::stdout().as_fd().try_clone_to_owned()?);
    // SAFETY: the closure makes only system calls that are safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            setpgid(None, None)?;
            libc::signal(libc::SIGTTOU, libc::SIG_IGN);
            rustix::termios::tcsetpgrp(rustix::stdio::stdin(), getpid())?;
            libc::signal(libc::SIGTTOU, libc::SIG_DFL);
            Ok(())
        });
    }
    let problem = || format!("cannot run {} in the sandbox (it needs glibc)", program.name);
    let child = command.spawn().with_context(problem)?;
    Ok(Pid::from_child(&child))
}

/// Programs expect a port, and only a socket file crosses the boundary.
fn forward(port: u16, socket: String) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    crate::wait::serve(
        MAX_PORT_CONNECTIONS,
        move || listener.accept(),
        move |(client, _)| {
            // A streamed reply comes in small pieces, which must not wait for each other.
            let _ = client.set_nodelay(true);
            if let Ok(outside) = UnixStream::connect(&socket) {
                thread::scope(|scope| {
                    scope.spawn(|| {
                        let _ = io::copy(&mut &client, &mut &outside);
                        outside.shutdown(Shutdown::Write)
                    });
                    let _ = io::copy(&mut &outside, &mut &client);
                    let _ = client.shutdown(Shutdown::Both);
                });
            }
        },
    );
    Ok(())
}

fn run_job(
    job: Job,
    environment: &BTreeMap<String, String>,
    to: &UnixStream,
    reaper: &Reaper,
) -> Result<()> {
    let (mut output, output_end) = io::pipe()?;
    let errors = tempfile::tempfile_in("/tmp")?;
    let (sender, succeeded) = mpsc::channel();
    {
        let mut current = reaper.job.lock().unwrap_or_else(PoisonError::into_inner);
        let child = Command::new("/bin/sh")
            .args(["-c", &job.script, "st"])
            .args(&job.arguments)
            .env_clear()
            .envs(environment)
            .stdin(Stdio::null())
            .stdout(output_end)
            .stderr(errors.try_clone()?)
            .process_group(0)
            .spawn()?;
        *current = Some((Pid::from_child(&child), sender));
        reaper.job_started.notify_one();
    }
    let mut buffer = vec![0; 64 << 10];
    while let length @ 1.. = output.read(&mut buffer)? {
        channel::send_data(to, &buffer[..length])?;
    }
    if succeeded.recv()? {
        return Ok(());
    }
    let mut said = Vec::new();
    io::Seek::rewind(&mut &errors)?;
    errors.take(MAX_JOB_ERRORS).read_to_end(&mut said)?;
    bail!("{}", String::from_utf8_lossy(&said))
}

impl Reaper {
    fn reap(&self, program: Option<Pid>) -> ! {
        loop {
            let waited = wait(WaitOptions::UNTRACED);
            let mut job = self.job.lock().unwrap_or_else(PoisonError::into_inner);
            match waited {
                // There is no shell here to bring it back after Ctrl-Z.
                Ok(Some((pid, status))) if status.stopped() && Some(pid) == program => {
                    let _ = kill_process_group(pid, Signal::CONT);
                }
                Ok(Some((_, status))) if status.stopped() => {}
                Ok(Some((pid, status))) if Some(pid) == program => {
                    let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                    process::exit(status.exit_status().or(by_signal).unwrap_or(1))
                }
                Ok(Some((pid, status))) => {
                    if let Some((_, sender)) = job.take_if(|(running, _)| *running == pid) {
                        let _ = sender.send(status.exit_status() == Some(0));
                    }
                }
                Err(rustix::io::Errno::CHILD) if job.is_none() => drop(self.job_started.wait(job)),
                _ => {}
            }
        }
    }
}
