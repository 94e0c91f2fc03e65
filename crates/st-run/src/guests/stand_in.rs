//! The stand-in provider's side of each API: reading a request, and streaming a reply.

use serde_json::{Value, json};

use super::providers::ApiKind;
use super::script::Asked;

/// A tool's name, and its input. An input that is a string is for a tool that takes free text.
pub type Call = (&'static str, Value);

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn messages(request: &Value) -> impl Iterator<Item = &Value> {
    ["messages", "input", "contents"].into_iter().flat_map(|key| items(&request[key]))
}

pub fn asked(request: &Value) -> Asked<'_> {
    // Codex's own models are given their tools in an item of the conversation.
    let added = messages(request).flat_map(|message| items(&message["tools"]));
    let mut tools = Vec::new();
    for tool in items(&request["tools"]).iter().chain(added) {
        let group = tool.get("functionDeclarations").or(tool.get("tools"));
        for tool in group.map_or(std::slice::from_ref(tool), items) {
            let names = [&tool["name"], &tool["function"]["name"], &tool["type"]];
            tools.push(names.into_iter().find_map(Value::as_str).unwrap_or("?"));
        }
    }
    let ceilings = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
    let ceilings = ceilings.into_iter().map(|field| &request[field]);
    let ceilings = ceilings.chain([&request["generationConfig"]["maxOutputTokens"]]);
    Asked {
        model: request["model"].as_str().unwrap_or_default(),
        max_output_tokens: ceilings.filter_map(Value::as_u64).max(),
        tools,
    }
}

/// A request for a title has no tools, or wants JSON.
pub fn is_turn_of(request: &Value, task: &str) -> bool {
    let says_it = |message: &Value| {
        let parts = items(&message["content"]).iter().chain(items(&message["parts"]));
        let texts = parts.map(|part| &part["text"]).chain([&message["content"]]);
        texts.filter_map(Value::as_str).any(|text| text.contains(task))
    };
    !asked(request).tools.is_empty()
        && request["text"]["format"]["type"] != "json_schema"
        && messages(request).any(|message| message["role"] == "user" && says_it(message))
}

/// The first string anywhere in `value` that holds `mark`.
pub fn text_with<'a>(value: &'a Value, mark: &str) -> Option<&'a str> {
    match value {
        Value::String(text) => text.contains(mark).then_some(text.as_str()),
        Value::Array(items) => items.iter().find_map(|item| text_with(item, mark)),
        Value::Object(fields) => fields.values().find_map(|field| text_with(field, mark)),
        _ => None,
    }
}

/// Its content type and body: the calls, or with none the text.
pub fn reply(
    api: ApiKind,
    path: &str,
    request: &Value,
    calls: &[Call],
    text: &str,
) -> (&'static str, String) {
    let (id, model) = (st_os::random::name::<12>().unwrap_or_default(), &request["model"]);
    let whole = |body: Value| ("application/json", body.to_string());
    let events = match api {
        _ if path.ends_with("_tokens") => return whole(json!({ "input_tokens": 1 })),
        _ if path.ends_with(":countTokens") => return whole(json!({ "totalTokens": 1 })),
        _ if path.ends_with(":generateContent") => return whole(gemini(calls, text)),
        ApiKind::Anthropic => anthropic(&id, model, calls, text),
        ApiKind::Responses => responses(&id, model, calls, text),
        ApiKind::Chat => chat(&id, model, calls, text),
        ApiKind::Gemini => vec![gemini(calls, text)],
    };
    let line = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    let end = if api == ApiKind::Chat { "data: [DONE]\n\n" } else { "" };
    ("text/event-stream", events.iter().map(line).chain([end.into()]).collect())
}

fn anthropic(id: &str, model: &Value, calls: &[Call], text: &str) -> Vec<Value> {
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let block = |(n, (name, input)): (usize, &Call)| {
        (
            json!({ "type": "tool_use", "id": format!("toolu_{id}{n}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
        )
    };
    let said =
        (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": text }));
    let blocks = calls.iter().enumerate().map(block).chain(calls.is_empty().then_some(said));
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant",
        "model": model, "content": [], "usage": usage,
    });
    let mut events = vec![json!({ "type": "message_start", "message": message })];
    for (index, (start, delta)) in blocks.enumerate() {
        events.extend([
            json!({ "type": "content_block_start", "index": index, "content_block": start }),
            json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            json!({ "type": "content_block_stop", "index": index }),
        ]);
    }
    let stop_reason = if calls.is_empty() { "end_turn" } else { "tool_use" };
    events.extend([
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]);
    events
}

fn responses(id: &str, model: &Value, calls: &[Call], text: &str) -> Vec<Value> {
    let mut response = json!({ "id": format!("resp_{id}"), "created_at": 1, "model": model });
    let mut events = vec![json!({ "type": "response.created", "response": response })];
    let event = |stage: &str, index: usize, item: &Value| json!({ "type": format!("response.output_item.{stage}"), "output_index": index, "item": item });
    for (index, (name, input)) in calls.iter().enumerate() {
        let (kind, field, input) = match input {
            Value::String(text) => ("custom_tool_call", "input", text.clone()),
            input => ("function_call", "arguments", input.to_string()),
        };
        let item = json!({
            "type": kind, "id": format!("fc_{id}{index}"), "call_id": format!("call_{id}{index}"),
            "name": name, field: input, "status": "completed",
        });
        events.extend([event("added", index, &item), event("done", index, &item)]);
    }
    if calls.is_empty() {
        let id = format!("msg_{id}");
        let mut item = json!({ "type": "message", "id": id, "role": "assistant", "content": [] });
        events.push(event("added", 0, &item));
        events.push(json!({
            "type": "response.output_text.delta", "item_id": id, "output_index": 0,
            "content_index": 0, "delta": text,
        }));
        item["content"] = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
        events.push(event("done", 0, &item));
    }
    response["status"] = "completed".into();
    response["usage"] = json!({ "input_tokens": 1, "output_tokens": 1, "total_tokens": 2 });
    events.push(json!({ "type": "response.completed", "response": response }));
    events
}

fn chat(id: &str, model: &Value, calls: &[Call], text: &str) -> Vec<Value> {
    let call = |(index, (name, input)): (usize, &Call)| {
        let function = json!({ "name": name, "arguments": input.to_string() });
        let id = format!("call_{id}{index}");
        json!({ "index": index, "id": id, "type": "function", "function": function })
    };
    let calls: Vec<_> = calls.iter().enumerate().map(call).collect();
    let (delta, reason) = match calls.is_empty() {
        true => (json!({ "role": "assistant", "content": text }), "stop"),
        false => (json!({ "role": "assistant", "tool_calls": calls }), "tool_calls"),
    };
    let chunk = |choice: Value| json!({ "id": id, "object": "chat.completion.chunk", "created": 1, "model": model, "choices": [choice] });
    let mut last = chunk(json!({ "index": 0, "delta": {}, "finish_reason": reason }));
    last["usage"] = json!({ "prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2 });
    vec![chunk(json!({ "index": 0, "delta": delta })), last]
}

fn gemini(calls: &[Call], text: &str) -> Value {
    let call = |(name, input): &Call| json!({ "functionCall": { "name": name, "args": input } });
    let said = calls.is_empty().then(|| json!({ "text": text }));
    let parts: Vec<_> = calls.iter().map(call).chain(said).collect();
    let content = json!({ "role": "model", "parts": parts });
    json!({
        "candidates": [{ "index": 0, "content": content, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2 },
    })
}
