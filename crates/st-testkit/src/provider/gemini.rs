//! Google's Gemini API.

use serde_json::{Value, json};

use super::calls::Call;
use super::reply::Wire;
use super::{Reply, Request, Usage};

pub fn content(request: &Request, reply: &Reply, calls: &[Call]) -> Wire {
    let chunk = |parts: Vec<Value>| json!({"candidates": [{"index": 0, "content": {"role": "model", "parts": parts}}]});
    let finished = |parts| {
        let (input, Usage { output, cache_read, .. }) = (reply.usage.prompt(), reply.usage);
        let mut last = chunk(parts);
        last["candidates"][0]["finishReason"] = "STOP".into();
        last["usageMetadata"] = json!({
            "promptTokenCount": input,
            "cachedContentTokenCount": cache_read,
            "candidatesTokenCount": output - reply.reasoning,
            "thoughtsTokenCount": reply.reasoning,
            "totalTokenCount": input + output,
        });
        last
    };
    let texts: Vec<_> = reply.text.iter().map(|text| json!({"text": text})).collect();
    let call = |call: &Call| json!({"functionCall": {"name": call.name, "args": call.input}});
    let calls: Vec<_> = calls.iter().map(call).collect();
    if request.streams() {
        let head = (!texts.is_empty()).then(|| chunk(texts));
        Wire::events(head.as_slice(), &[finished(calls)])
    } else {
        Wire::json(200, &finished([texts, calls].concat()))
    }
}
