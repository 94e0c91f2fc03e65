//! OpenAI's chat completions and Responses APIs.

use serde_json::{Value, json};

use super::calls::Call;
use super::reply::{Wire, fresh_id};
use super::{Reply, Request, Usage};

pub fn chat_completion(request: &Request, reply: &Reply, calls: &[Call]) -> Wire {
    let id = fresh_id("chatcmpl");
    let (input, output) = (reply.usage.prompt(), reply.usage.output);
    let completion = |object: &str, choice: Value| {
        let model = &request.body["model"];
        json!({"id": id, "object": object, "created": 1, "model": model, "choices": [choice]})
    };
    let finished = |object: &str, mut choice: Value| {
        choice["finish_reason"] = if calls.is_empty() { "stop" } else { "tool_calls" }.into();
        let mut last = completion(object, choice);
        last["usage"] = json!({
            "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output,
            "prompt_tokens_details": cached(reply.usage),
            "completion_tokens_details": {"reasoning_tokens": reply.reasoning},
        });
        last
    };
    let tool_call = |(index, call): (usize, &Call)| {
        let function = json!({"name": call.name, "arguments": call.input.to_string()});
        json!({"index": index, "id": call.id, "type": "function", "function": function})
    };
    let tool_calls: Vec<_> = calls.iter().enumerate().map(tool_call).collect();
    let mut message = json!({"role": "assistant", "content": reply.text});
    if !request.streams() {
        message["tool_calls"] = tool_calls.into();
        let choice = json!({"index": 0, "message": message});
        return Wire::json(200, &finished("chat.completion", choice));
    }

    const CHUNK: &str = "chat.completion.chunk";
    let chunk = |delta| completion(CHUNK, json!({"index": 0, "delta": delta}));
    let mut tail: Vec<_> =
        tool_calls.iter().map(|call| chunk(json!({"tool_calls": [call]}))).collect();
    tail.push(finished(CHUNK, json!({"index": 0, "delta": {}})));
    let mut wire = Wire::events(&[chunk(message)], &tail);
    wire.tail.extend(b"data: [DONE]\n\n");
    wire
}

fn cached(usage: Usage) -> Value {
    json!({"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_creation})
}

/// Always a stream, which is all that Codex asks for.
pub fn response(reply: &Reply, calls: &[Call]) -> Wire {
    let id = fresh_id("resp");
    let done = |item| json!({"type": "response.output_item.done", "item": item});
    let mut head = vec![json!({"type": "response.created", "response": {"id": id}})];
    let mut tail = Vec::new();
    if let Some(text) = &reply.text {
        let mut item =
            json!({"type": "message", "id": fresh_id("msg"), "role": "assistant", "content": []});
        head.push(json!({"type": "response.output_item.added", "item": item}));
        head.push(json!({"type": "response.output_text.delta", "delta": text}));
        item["content"] = json!([{"type": "output_text", "text": text}]);
        tail.push(done(item));
    }
    for call in calls {
        let mut item = json!({"call_id": call.id, "name": call.name});
        match &call.input {
            Value::String(text) => {
                (item["type"], item["input"]) = ("custom_tool_call".into(), text.clone().into());
            }
            input => {
                (item["type"], item["arguments"]) =
                    ("function_call".into(), input.to_string().into());
            }
        }
        if let Some((namespace, name)) = call.name.split_once('.') {
            (item["namespace"], item["name"]) = (namespace.into(), name.into());
        }
        tail.push(done(item));
    }
    let (input, output) = (reply.usage.prompt(), reply.usage.output);
    let usage = json!({
        "input_tokens": input, "output_tokens": output, "total_tokens": input + output,
        "input_tokens_details": cached(reply.usage),
        "output_tokens_details": {"reasoning_tokens": reply.reasoning},
    });
    tail.push(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
    Wire::events(&head, &tail)
}
