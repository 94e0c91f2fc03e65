//! What the provider answers, and how.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};

use super::calls::{self, Ask};
use super::request::VERDICT_TOOL;
use super::{Api, Request, anthropic, gemini, openai};

#[derive(Clone, Default)]
pub struct Reply {
    pub(super) text: Option<String>,
    calls: Vec<Ask>,
    pub(super) usage: Usage,
    /// The part of the output that went on reasoning.
    pub(super) reasoning: u64,
    pub(super) headers: Vec<(String, String)>,
    pub(super) failure: Option<(u16, String)>,
    raw: Option<Wire>,
    pub(super) hold: Option<Hold>,
    pub(super) delay: Option<Hold>,
    pub(super) ending: Ending,
    retry: Option<Box<Reply>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_creation: u64,
}

impl Usage {
    /// What every API but Anthropic's reports as input: cached tokens included.
    pub fn prompt(&self) -> u64 {
        self.input + self.cache_read + self.cache_creation
    }
}

impl Default for Usage {
    fn default() -> Self {
        Self { input: 10, output: 5, cache_read: 0, cache_creation: 0 }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Ending {
    #[default]
    Whole,
    Cut,
    Unfinished,
}

/// A response as it is sent. Holds and cuts fall between `head` and `tail`.
#[derive(Clone)]
pub(super) struct Wire {
    pub status: u16,
    pub content_type: String,
    pub head: Vec<u8>,
    pub tail: Vec<u8>,
}

impl Wire {
    pub fn json(status: u16, body: &Value) -> Self {
        let mut head = body.to_string().into_bytes();
        let tail = head.split_off(head.len() / 2);
        Self { status, content_type: "application/json".into(), head, tail }
    }

    /// Server-sent events, each named after its `type` if it has one.
    pub fn events(head: &[Value], tail: &[Value]) -> Self {
        let encode = |events: &[Value]| {
            let lines = events.iter().map(|event| match event["type"].as_str() {
                Some(name) => format!("event: {name}\ndata: {event}\n\n"),
                None => format!("data: {event}\n\n"),
            });
            lines.collect::<String>().into_bytes()
        };
        let content_type = "text/event-stream".into();
        Self { status: 200, content_type, head: encode(head), tail: encode(tail) }
    }
}

/// An id that this process has not used before.
pub(super) fn fresh_id(prefix: &str) -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    format!("{prefix}_{:06}", NEXT.fetch_add(1, Ordering::Relaxed))
}

impl Reply {
    pub fn text(text: &str) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    /// For Codex, `NAMESPACE.NAME` is a tool in a namespace, and a tool that its model reaches only
    /// from a script, such as `apply_patch`, is called from one.
    pub fn tool(name: &str, input: Value) -> Self {
        Self::default().and_tool(name, input)
    }

    /// Calls whichever shell tool the agent offers, in a way that makes Codex ask first too.
    pub fn shell(command: &str) -> Self {
        Self::default().and_shell(command)
    }

    /// An HTTP error, with a body in the API's own shape.
    pub fn error(status: u16, message: &str) -> Self {
        Self { failure: Some((status, message.into())), ..Self::default() }
    }

    /// Exactly these bytes. A hold or a cut falls between `head` and `tail`.
    pub fn raw(status: u16, content_type: &str, head: &[u8], tail: &[u8]) -> Self {
        let content_type = content_type.into();
        let raw = Wire { status, content_type, head: head.into(), tail: tail.into() };
        Self { raw: Some(raw), ..Self::default() }
    }

    /// Adds a call to the same message, so that they run in parallel.
    pub fn and_tool(mut self, name: &str, input: Value) -> Self {
        self.calls.push(Ask::Tool(name.into(), input));
        self
    }

    pub fn and_shell(mut self, command: &str) -> Self {
        self.calls.push(Ask::Shell(command.into()));
        self
    }

    pub fn usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sends the text, then waits for `hold` before the tool calls and the end.
    pub fn held(self, hold: &Hold) -> Self {
        Self { hold: Some(hold.clone()), ..self }
    }

    /// Sends nothing, not even headers, until `hold` is released.
    pub fn delayed(self, hold: &Hold) -> Self {
        Self { delay: Some(hold.clone()), ..self }
    }

    /// Drops the connection after the text.
    pub fn cut(self) -> Self {
        Self { ending: Ending::Cut, ..self }
    }

    /// Ends the HTTP response properly after the text, with the message unfinished.
    pub fn unfinished(self) -> Self {
        Self { ending: Ending::Unfinished, ..self }
    }

    /// In a script, answers with `next` when the same step is asked for again.
    pub fn on_retry(self, next: Self) -> Self {
        Self { retry: Some(Box::new(next)), ..self }
    }

    pub(super) fn take_attempt(&mut self) -> Self {
        match self.retry.take() {
            Some(next) => std::mem::replace(self, *next),
            None => self.clone(),
        }
    }

    pub(super) fn unscripted(request: &Request) -> Self {
        if request.is_in_a_turn() {
            Self::text("Done.")
        } else if request.tools() == [VERDICT_TOOL] {
            Self::tool(VERDICT_TOOL, json!({"shouldBlock": false}))
        } else if request.contains("json_schema") || request.contains("application/json") {
            Self::text(r#"{"title":"Scripted"}"#)
        } else {
            Self::text("Scripted")
        }
    }

    pub(super) fn wire(&self, request: &Request) -> Wire {
        if let Some(raw) = &self.raw {
            return raw.clone();
        }
        if let Some((status, message)) = &self.failure {
            return error(*status, message);
        }
        let calls = calls::for_agent(&self.calls, request);
        match request.api() {
            Some(Api::Anthropic) => anthropic::message(request, self, &calls),
            Some(Api::OpenAiChat) => openai::chat_completion(request, self, &calls),
            Some(Api::OpenAiResponses) => openai::response(self, &calls),
            Some(Api::Gemini) => gemini::content(request, self, &calls),
            None if request.route().ends_with("/count_tokens") => {
                Wire::json(200, &json!({"input_tokens": self.usage.input}))
            }
            None if request.route().ends_with(":countTokens") => {
                Wire::json(200, &json!({"totalTokens": self.usage.input}))
            }
            None => error(404, "the scripted provider has no such route"),
        }
    }
}

/// One body that each API's clients can read.
fn error(status: u16, message: &str) -> Wire {
    let kind = match status {
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    let error = json!({"type": kind, "code": status, "message": message});
    Wire::json(status, &json!({"type": "error", "error": error}))
}

/// Keeps replies waiting until the test releases them.
#[derive(Clone, Default)]
pub struct Hold(Arc<(Mutex<HoldState>, Condvar)>);

#[derive(Default)]
struct HoldState {
    reached: usize,
    released: bool,
}

impl Hold {
    pub fn new() -> Self {
        Self::default()
    }

    /// How many replies have got as far as this hold.
    pub fn reached(&self) -> usize {
        self.0.0.lock().unwrap().reached
    }

    #[track_caller]
    pub fn wait_reached(&self) {
        crate::wait_until("a reply to reach its hold", || self.reached() > 0);
    }

    /// Lets every reply go on, now and later.
    pub fn release(&self) {
        self.0.0.lock().unwrap().released = true;
        self.0.1.notify_all();
    }

    pub(super) fn pass(&self) {
        let mut state = self.0.0.lock().unwrap();
        state.reached += 1;
        drop(self.0.1.wait_while(state, |state| !state.released));
    }
}
