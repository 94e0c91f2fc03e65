//! What the gate adds to a request and to a streamed chunk, beside a direct connection.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::json;
use st_core::run::Limits;
use st_gate::apis::anthropic::Anthropic;
use st_gate::control::Opening;
use st_gate::{Choices, Config, Credential, Gate, LoopbackConfig, Policy};
use st_os::dirs::Dirs;

use crate::measure::{median, percentile, time};
use crate::report::{Report, Target};

/// A request on one API, and the events of its reply.
struct Exchange {
    name: &'static str,
    path: &'static str,
    body: &'static str,
    start: &'static str,
    delta: &'static str,
    end: &'static [&'static str],
}

const MESSAGES: Exchange = Exchange {
    name: "Anthropic Messages",
    path: "/v1/messages",
    body: r#"{"model":"claude-sonnet-5-6","max_tokens":32000,"stream":true,"messages":[]}"#,
    start: r#"{"type":"message_start","message":{"id":"m","usage":{"input_tokens":9}}}"#,
    delta: r#"{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"a few words"}}"#,
    end: &[r#"{"type":"message_delta","usage":{"output_tokens":9}}"#, r#"{"type":"message_stop"}"#],
};
const OTHERS: [Exchange; 3] = [
    Exchange {
        name: "Responses",
        path: "/responses",
        body: r#"{"model":"gpt-6.2-sol","stream":true,"input":[]}"#,
        start: r#"{"type":"response.created","response":{"id":"r"}}"#,
        delta: r#"{"type":"response.output_text.delta","item_id":"m","output_index":0,"delta":"a few words"}"#,
        end: &[
            r#"{"type":"response.completed","response":{"usage":{"input_tokens":9,"output_tokens":9}}}"#,
        ],
    },
    Exchange {
        name: "Chat Completions",
        path: "/chat/completions",
        body: r#"{"model":"kimi-k3","stream":true,"messages":[]}"#,
        start: r#"{"id":"c","choices":[{"index":0,"delta":{"role":"assistant"}}]}"#,
        delta: r#"{"id":"c","object":"chat.completion.chunk","choices":[{"index":0,"delta":{"content":"a few words"}}]}"#,
        end: &[
            r#"{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":9}}"#,
            "[DONE]",
        ],
    },
    Exchange {
        name: "Gemini",
        path: "/v1beta/models/gemini-3.1-pro-preview:streamGenerateContent?alt=sse",
        body: r#"{"contents":[]}"#,
        start: r#"{"responseId":"g","candidates":[{}]}"#,
        delta: r#"{"candidates":[{"content":{"parts":[{"text":"a few words"}]}}],"usageMetadata":{"promptTokenCount":9}}"#,
        end: &[
            r#"{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":9}}"#,
        ],
    },
];

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

/// A client, and the provider's end of each request that it makes.
struct Route<'a> {
    client: BufReader<Box<dyn Stream>>,
    arrivals: &'a Receiver<TcpStream>,
    key: String,
}

pub fn run(report: &mut Report) {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let (runtime, (address, arrivals)) = (runtime.unwrap(), provider());
    // In memory a sync costs nothing, which leaves the gate's own work.
    let homes = ["/dev/shm", "/var/tmp"].map(|place| tempfile::tempdir_in(place).unwrap());
    let route = |stream, key| Route { client: BufReader::new(stream), arrivals: &arrivals, key };
    let [mut in_memory, mut on_disk] = homes.each_ref().map(|home| {
        let (stream, key) = runtime.block_on(gate(home.path(), &address));
        route(Box::new(stream) as Box<dyn Stream>, key)
    });
    let stream = TcpStream::connect(&address).unwrap();
    stream.set_nodelay(true).unwrap();
    let mut direct = route(Box::new(stream), String::new());

    let (body, mut samples) = (conversation(1_000_000), [(); 3].map(|()| Vec::new()));
    for _ in 0..report.scaled(300) {
        for (route, samples) in
            [&mut direct, &mut in_memory, &mut on_disk].iter_mut().zip(&mut samples)
        {
            let (request, mut provider) = (route.request(MESSAGES.path, &body), None);
            samples.push(time(|| provider = Some(route.send(&request))));
            route.stream(&provider.unwrap(), &MESSAGES, 0);
        }
    }
    let [plain, gated, synced] = samples.map(|samples| median(&samples));
    report.figure(
        "Added to a 1 MB request, without the sync",
        gated - plain,
        "ms",
        Target::AtMost(2.0),
    );
    report.figure("Added to a 1 MB request, with the sync", synced - plain, "ms", Target::None);

    let mut on_loopback =
        route(Box::new(runtime.block_on(loopback_gate(homes[1].path(), &address))), String::new());
    for exchange in [&MESSAGES].into_iter().chain(&OTHERS) {
        let [plain, gated] = [&mut direct, &mut on_loopback].map(|route| {
            let provider =
                route.send(&route.request(&format!("/secret/0{}", exchange.path), exchange.body));
            route.stream(&provider, exchange, report.scaled(3000))
        });
        for (name, percent) in [("median", 50), ("99th percentile", 99)] {
            let (name, added) = (
                format!("Added to a chunk of {}, {name}", exchange.name),
                percentile(&gated, percent) - median(&plain),
            );
            report.figure(&name, added, "ms", Target::AtMost(1.0));
        }
    }
}

async fn loopback_gate(home: &Path, provider: &str) -> TcpStream {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let config = LoopbackConfig {
        id: "bench".into(),
        opening: Opening {
            limits: Limits { max_usd: Some(1000.0), ..Limits::default() },
            subscription: false,
        },
        secret: "secret".into(),
        routes: vec![st_gate::Route::To(format!("http://{provider}"))],
        dir: home.join("budget"),
        dirs: Dirs::under(home.into()),
        listener,
    };
    Gate::start_on_loopback(config).await.unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

/// Reads requests, and hands over the connection on which each one has arrived whole.
fn provider() -> (String, Receiver<TcpStream>) {
    let (listener, (arrived, arrivals)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let arrived = arrived.clone();
            std::thread::spawn(move || {
                stream.set_nodelay(true).unwrap();
                let (mut reader, mut body) = (BufReader::new(&stream), Vec::new());
                loop {
                    let head = reader.by_ref().lines().map_while(Result::ok);
                    let lengths = (head.take_while(|line| !line.is_empty()))
                        .filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                    let Some(length) = lengths.last() else { return };
                    body.resize(length, 0);
                    reader.read_exact(&mut body).unwrap();
                    arrived.send(stream.try_clone().unwrap()).unwrap();
                }
            });
        }
    });
    (address, arrivals)
}

async fn gate(home: &Path, provider: &str) -> (UnixStream, String) {
    let mut choices = Choices {
        upstream: Some(format!("http://{provider}")),
        model: "claude-sonnet-5-6".into(),
        worker_model: "claude-haiku-5-5".into(),
        ..Choices::default()
    };
    choices.limits.max_usd = Some(1000.0);
    let policy =
        Policy::new(&Dirs::under(home.into()), &Anthropic, choices, |model| model).unwrap();
    let (socket, key) = (home.join("gate.sock"), policy.placeholder.clone());
    let config = Config {
        run_id: "bench".into(),
        api: &Anthropic,
        policy,
        credential: Credential::new("sk-ant-stand-in".into()),
        dir: home.join("gate"),
        accounts: home.join("accounts"),
        listener: st_os::socket::listen(&socket).unwrap(),
    };
    Gate::start(config).await.unwrap();
    (UnixStream::connect(socket).unwrap(), key)
}

/// Tool calls that read source code, which is dense with characters that JSON escapes.
fn conversation(bytes: usize) -> String {
    let (call, code) =
        (json!({"file_path": "/home/user/project/gate.rs"}), include_str!("gate.rs"));
    let exchange = [
        json!({"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "Read", "input": call}]}),
        json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": code}]}),
    ];
    let count = bytes.div_ceil(json!(exchange).to_string().len());
    let messages: Vec<_> = exchange.iter().cycle().take(2 * count).collect();
    json!({"model": "claude-sonnet-5-6", "max_tokens": 32_000, "stream": true, "messages": messages})
        .to_string()
}

impl Route<'_> {
    fn request(&self, path: &str, body: &str) -> String {
        let (key, length) = (&self.key, body.len());
        format!(
            "POST {path} HTTP/1.1\r\nx-api-key: {key}\r\ncontent-length: {length}\r\n\r\n{body}"
        )
    }

    /// Returns when the provider has all of it.
    fn send(&mut self, request: &str) -> TcpStream {
        self.client.get_mut().write_all(request.as_bytes()).unwrap();
        self.arrivals.recv_timeout(st_testkit::wait::deadline()).unwrap()
    }

    /// Answers with `chunks` pieces of text, and gives how long each took to reach the client.
    fn stream(&mut self, mut provider: &TcpStream, exchange: &Exchange, chunks: usize) -> Vec<f64> {
        let mut pass = |text: &str, until: &str| {
            provider.write_all(text.as_bytes()).unwrap();
            let mut lines = self.client.by_ref().lines();
            assert!(lines.any(|line| line.unwrap().ends_with(until)));
        };
        let chunk = |event: &str| format!("{:x}\r\ndata: {event}\n\n\r\n", event.len() + 8);
        let head =
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked";
        pass(&format!("{head}\r\n\r\n{}", chunk(exchange.start)), exchange.start);
        let delta = chunk(exchange.delta);
        let one = |_| {
            // A model is slower than this, and the gate has gone to sleep between its chunks.
            std::thread::sleep(Duration::from_millis(1));
            time(|| pass(&delta, exchange.delta))
        };
        let delays = (0..chunks).map(one).collect();
        let end: String = exchange.end.iter().copied().map(chunk).collect();
        pass(&format!("{end}0\r\n\r\n"), exchange.end[exchange.end.len() - 1]);
        assert!(self.client.by_ref().lines().any(|line| line.unwrap() == "0"));
        delays
    }
}
