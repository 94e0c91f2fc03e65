//! A provider that keeps its own books. The client tells it what each request counts as, in a header
//! that the gate does not read.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use st_core::run::Usage;
use st_gate::prices::{self, Prices};

#[derive(Clone, Copy, PartialEq)]
pub enum Api {
    Anthropic,
    Responses,
    Chat,
    Gemini,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    Whole,
    /// The client hangs up after the first event.
    Interrupted,
    Overloaded,
    OverloadedInStream,
}

#[derive(Serialize, Deserialize)]
pub struct Truth {
    pub prompt: u64,
    pub cached: u64,
    /// Unless the request's ceiling is lower.
    pub output: u64,
    pub fate: Fate,
}

#[derive(Default)]
pub struct Books {
    nano_usd: AtomicU64,
    hang_ups: (Mutex<u32>, Condvar),
}

impl Books {
    pub fn spent(&self) -> f64 {
        prices::to_usd(self.nano_usd.load(Ordering::SeqCst))
    }

    /// Lets an interrupted reply go on.
    pub fn note_hang_up(&self) {
        *self.hang_ups.0.lock().unwrap() += 1;
        self.hang_ups.1.notify_one();
    }
}

impl Api {
    /// The path and the body, with the ceiling that its agents ask for, if they ask for one.
    pub fn request(self, model: &str, items: &str) -> (String, String) {
        let asked = format!(r#""model":"{model}","stream":true"#);
        match self {
            Self::Anthropic => (
                "/v1/messages".into(),
                format!(r#"{{{asked},"messages":[{items}],"max_tokens":128000}}"#),
            ),
            Self::Responses => {
                ("/responses".into(), format!(r#"{{{asked},"store":false,"input":[{items}]}}"#))
            }
            Self::Chat => (
                "/chat/completions".into(),
                format!(r#"{{{asked},"messages":[{items}],"max_completion_tokens":131072}}"#),
            ),
            Self::Gemini => (
                format!("/v1beta/models/{model}:streamGenerateContent?alt=sse"),
                format!(r#"{{"contents":[{items}]}}"#),
            ),
        }
    }

    /// The first event, and the rest.
    fn events(self, usage: Usage) -> (Value, Vec<Value>) {
        let (prompt, output, cached) =
            (usage.prompt(), usage.output_tokens, usage.cache_read_input_tokens);
        let details = json!({"cached_tokens": cached, "cache_write_tokens": usage.cache_creation_input_tokens});
        match self {
            Self::Anthropic => (
                json!({"type": "message_start", "message": {"usage": Usage { output_tokens: 1, ..usage }}}),
                vec![
                    json!({"type": "message_delta", "usage": usage}),
                    json!({"type": "message_stop"}),
                ],
            ),
            Self::Responses => {
                let usage = json!({"input_tokens": prompt, "input_tokens_details": details, "output_tokens": output});
                let event = |kind, usage| json!({"type": kind, "response": {"usage": usage}});
                (event("response.created", Value::Null), vec![event("response.completed", usage)])
            }
            Self::Chat => {
                let usage = json!({"prompt_tokens": prompt, "prompt_tokens_details": details, "completion_tokens": output});
                (
                    json!({"choices": [{}]}),
                    vec![json!({"choices": [{"finish_reason": "stop"}], "usage": usage})],
                )
            }
            Self::Gemini => {
                let usage = json!({"promptTokenCount": prompt, "cachedContentTokenCount": cached, "candidatesTokenCount": output});
                (
                    json!({"candidates": [{}]}),
                    vec![json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage})],
                )
            }
        }
    }
}

pub fn start(api: Api, model: &'static str) -> (String, Arc<Books>) {
    let (listener, books) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Books>::default());
    let (url, shared) = (format!("http://{}", listener.local_addr().unwrap()), books.clone());
    let prices = Arc::new(Prices::built_in().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (books, prices) = (shared.clone(), prices.clone());
            std::thread::spawn(move || {
                answer(&stream, api, &books, |usage| prices.cost(model, usage).unwrap())
            });
        }
    });
    (url, books)
}

fn answer(
    mut stream: &TcpStream,
    api: Api,
    books: &Books,
    cost: impl Fn(&Usage) -> u64,
) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name| {
        head.iter().find_map(|line| line.strip_prefix(name)).ok_or(io::ErrorKind::InvalidData)
    };
    let Truth { prompt, cached, output, fate } = serde_json::from_str(header("x-truth: ")?)?;
    let mut body = vec![0; header("content-length: ")?.parse().unwrap()];
    reader.read_exact(&mut body)?;
    let begin = |status| format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\n\r\n");
    if ["count_tokens", "input_tokens", "countTokens"].iter().any(|path| head[0].contains(path)) {
        return write!(
            stream,
            "{}{}",
            begin(200),
            json!({"input_tokens": prompt, "totalTokens": prompt})
        );
    }
    let busy = json!({"type": "error", "error": {"type": "overloaded_error"}});
    if fate == Fate::Overloaded {
        return write!(stream, "{}{busy}", begin(if api == Api::Anthropic { 529 } else { 503 }));
    }
    let end = String::from_utf8_lossy(&body[body.len() - 100..]);
    let ceiling = end.split_once("okens\":").unwrap().1.split([',', '}']).next().unwrap();
    let usage = Usage {
        input_tokens: 0,
        output_tokens: output.min(ceiling.parse().unwrap()),
        cache_read_input_tokens: cached,
        cache_creation_input_tokens: prompt - cached,
    };
    let (first, rest) = api.events(usage);
    if fate == Fate::OverloadedInStream {
        // These two open a stream before the model runs.
        let opening = if matches!(api, Api::Anthropic | Api::Responses) {
            format!("data: {first}\n\n")
        } else {
            String::new()
        };
        return write!(stream, "{}{opening}data: {busy}\n\n", begin(200));
    }
    books.nano_usd.fetch_add(cost(&usage), Ordering::SeqCst);
    write!(stream, "{}data: {first}\n\n", begin(200))?;
    if fate == Fate::Interrupted {
        let (count, changed) = &books.hang_ups;
        *changed.wait_while(count.lock().unwrap(), |count| *count == 0).unwrap() -= 1;
    }
    rest.iter().try_for_each(|event| write!(stream, "data: {event}\n\n"))
}
