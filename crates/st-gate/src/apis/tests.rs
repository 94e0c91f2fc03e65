//! Each API's refusals, ceilings and usage figures, on requests and events in their makers' forms.

use serde_json::json;
use st_core::run::Usage;

use super::anthropic::Anthropic;
use super::chat::Chat;
use super::gemini::Gemini;
use super::meter::{Meter, Outcome};
use super::responses::Responses;
use super::*;

fn inspect(api: &dyn Api, body: &str) -> Result<Bounded, String> {
    let request = hyper::Request::post("/v1beta/models/m:generateContent").body(());
    let inspected =
        api.inspect(Endpoint::CountTokens, &request.unwrap().into_parts().0, body.as_bytes());
    inspected.map_err(|refusal| refusal.reason)
}

#[track_caller]
fn assert_refused(api: &dyn Api, cases: &[(&str, &str)]) {
    for (body, reason) in cases {
        assert_eq!(inspect(api, body).err(), Some(format!("the request field {reason}")));
    }
}

fn in_a_tool_result(block: &str) -> String {
    let result = format!(r#"{{"content":[{block}],"type":"tool_result"}}"#);
    format!(r#"{{"model":"m","messages":[{{"role":"user","content":[{result}]}}]}}"#)
}

#[test]
fn what_anthropic_would_fetch_or_run_is_refused_by_name() {
    assert_refused(
        &Anthropic,
        &[
            (r#"{"mcp\u005fservers":[]}"#, "mcp_servers is not allowed"),
            (r#"{"container":"c"}"#, "container is not allowed"),
            (r#"{"fallbacks":[]}"#, "fallbacks is not allowed"),
            (
                r#"{"tools":[{"name":"a"},{"type":"web_search_1"}]}"#,
                "tools[1].type may not be web_search_1",
            ),
            (
                r#"{"context_management":{"edits":[{"type":"compact_1"}]}}"#,
                "context_management.edits[0].type may not be compact_1",
            ),
            (r#"{"model":"a","model":"b"}"#, "model is given twice"),
            (r#"{"max_tokens":1e9}"#, "max_tokens has a form that the gate does not know"),
            (r#"{"a private prompt":1}"#, "(unprintable) is not allowed"),
        ],
    );
    for (block, reason) in [
        (r#"{"type":"image","source":{"type":"url"}}"#, "source.type may not be url"),
        (r#"{"source":{"url":"u"},"type":"document"}"#, "source.url is not allowed"),
        (r#"{"source":{"file_id":"f"}}"#, "source.file_id is not allowed"),
        (r#"{"tool":{"type":"mcp_toolset"}}"#, "tool.type may not be mcp_toolset"),
        (
            r#"{"tool":{"definition":{"type":"web_fetch_1"}}}"#,
            "tool.definition.type may not be web_fetch_1",
        ),
    ] {
        let reason = format!("messages[0].content[0].content[0].{reason}");
        assert_refused(&Anthropic, &[(&in_a_tool_result(block), &reason)]);
    }
    let data = r#"{"type":"tool_use","input":{"source":{"type":"url"},"mcp_servers":1}}"#;
    assert!(inspect(&Anthropic, &in_a_tool_result(data)).is_ok());
}

#[test]
fn what_the_other_apis_cannot_bound_is_refused_by_name() {
    assert_refused(
        &Responses,
        &[
            (r#"{"previous_response_id":"r"}"#, "previous_response_id is not allowed"),
            (r#"{"conversation":"c"}"#, "conversation is not allowed"),
            (r#"{"background":true}"#, "background is not allowed"),
            (r#"{"tools":[{"type":"web_search"}]}"#, "tools[0].type may not be web_search"),
            (r#"{"tools":[{"type":"tool_search"}]}"#, "tools[0] would be run by the provider"),
            (r#"{"input":[{"tools":[{"type":"mcp"}]}]}"#, "input[0].tools[0].type may not be mcp"),
            (
                r#"{"input":[{"id":"i"}]}"#,
                "input[0] stands for something that the provider has stored",
            ),
            (
                r#"{"input":[{"content":[{"file_id":"f"}]}]}"#,
                "input[0].content[0].file_id is not allowed",
            ),
        ],
    );
    assert_refused(
        &Chat,
        &[
            (r#"{"n":2}"#, "n must be 1"),
            (r#"{"web_search_options":{}}"#, "web_search_options is not allowed"),
            (
                r#"{"tools":[{"type":"builtin_function"}]}"#,
                "tools[0].type may not be builtin_function",
            ),
            (
                r#"{"messages":[{"content":[{"image_url":{"url":"u"}}]}]}"#,
                "messages[0].content[0].image_url.url may only be a data: URL",
            ),
        ],
    );
    assert_refused(
        &Gemini,
        &[
            (r#"{"tools":[{"googleSearch":{}}]}"#, "tools[0].googleSearch is not allowed"),
            (r#"{"cached_content":"c"}"#, "cached_content is not allowed"),
            (
                r#"{"contents":[{"parts":[{"fileData":{}}]}]}"#,
                "contents[0].parts[0].fileData is not allowed",
            ),
            (
                r#"{"generationConfig":{"candidateCount":8}}"#,
                "generationConfig.candidateCount must be 1",
            ),
        ],
    );
}

#[test]
fn what_is_not_one_json_object_is_refused() {
    let deep = format!(r#"{{"system":{}"#, r#"[{"content":"#.repeat(10_000));
    for body in ["", "[]", "\"secret\"", "{} {}", r#"{"model":"#, &deep] {
        assert_eq!(inspect(&Anthropic, body).err().unwrap(), "the request is not a JSON object");
    }
}

#[test]
fn an_image_a_pdf_and_a_reference_to_a_tool_each_add_what_they_can_count_as() {
    let facts = |body: &str| inspect(&Anthropic, body).unwrap().facts;
    let added =
        |body: &str| facts(body).prompt.most_tokens.map(|most| most - body.len() as u64 - 4096);
    let image =
        r#"{"source":{"data":"AAAA","type":"base64"},"type":"image","cache_control":{"ttl":"1h"}}"#;
    assert_eq!(added(&in_a_tool_result(image)), Some(6000 - 4));
    assert!(facts(&in_a_tool_result(image)).hour_cache);
    assert_eq!(added(&in_a_tool_result(&image.replace("image", "document"))), None);
    for reference in [
        json!({"type": "tool_reference"}),
        json!({"type": "tool_addition", "tool": {"type": "tool_reference"}}),
    ] {
        let (tools, content) = (json!([{"description": "d".repeat(1000)}]), vec![reference; 10]);
        let body = json!({"model": "m", "messages": [{"content": content}], "tools": tools});
        assert!((10_000..11_000).contains(&added(&body.to_string()).unwrap()));
    }
}

#[test]
fn a_ceiling_is_put_in_each_apis_own_field_and_nothing_else_changes() {
    let cases: [(&dyn Api, &str, &str); 5] = [
        (
            &Anthropic,
            r#"{"model":"m","max_tokens":900,"top_p":1.0}"#,
            r#"{"model":"m","max_tokens":77,"top_p":1.0}"#,
        ),
        (
            &Responses,
            r#"{"model":"m","input":"\u00e9"}"#,
            r#"{"model":"m","input":"\u00e9","max_output_tokens":77}"#,
        ),
        (&Chat, r#"{"model":"gpt-5"}"#, r#"{"model":"gpt-5","max_completion_tokens":77}"#),
        (
            &Chat,
            r#"{"model":"k3","stream":true}"#,
            r#"{"model":"k3","stream":true,"stream_options":{"include_usage":true},"max_tokens":77}"#,
        ),
        (
            &Gemini,
            r#"{"generationConfig":{"topK":4}}"#,
            r#"{"generationConfig":{"topK":4,"maxOutputTokens":77}}"#,
        ),
    ];
    for (api, before, after) in cases {
        assert_eq!(
            api.rewrite(&inspect(api, before).unwrap(), before.as_bytes(), Some(77)).unwrap(),
            after
        );
    }
}

fn stream(events: &[&str]) -> String {
    events.iter().map(|event| format!("event: any\r\ndata: {event}\r\n\r\n")).collect()
}

fn outcome(api: &dyn Api, reply: &str, chunk: usize) -> Outcome {
    let mut meter = Meter::new(api.reader());
    reply.as_bytes().chunks(chunk).for_each(|chunk| meter.feed(chunk));
    meter.finish()
}

const START: &str = r#"{"type":"message_start","message":{"usage":{"input_tokens":60,"output_tokens":1,"cache_read_input_tokens":40}}}"#;

/// Each bills 60 fresh tokens, 40 cached ones, and 427 of output of which 400 are reasoning.
fn replies() -> [(&'static dyn Api, String); 5] {
    let text = r#"{"type":"content_block_delta","delta":{"text":"\ndata: {\"type\":\"message_stop\"}\n"}}"#;
    let delta = r#"{"type":"message_delta","usage":{"input_tokens":null,"output_tokens":427}}"#;
    let finish = r#"{"choices":[{"finish_reason":"stop"}],"usage":null}"#;
    [
        (&Anthropic, stream(&[START, text, delta, r#"{"type":"message_stop"}"#])),
        (
            &Responses,
            stream(&[
                r#"{"type":"response.created","response":{"id":"r","usage":null}}"#,
                r#"{"type":"response.incomplete","response":{"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":40},"output_tokens":427,"output_tokens_details":{"reasoning_tokens":400}}}}"#,
            ]),
        ),
        (
            &Chat,
            stream(&[
                r#"{"choices":[{}],"usage":{"prompt_tokens":100,"completion_tokens":1}}"#,
                finish,
                r#"{"choices":[],"usage":{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":40},"completion_tokens":427,"completion_tokens_details":{"reasoning_tokens":400}}}"#,
            ]),
        ),
        (
            &Chat,
            stream(&[
                r#"{"choices":[{"finish_reason":"stop","usage":{"prompt_tokens":100,"cached_tokens":40,"completion_tokens":427}}]}"#,
            ]),
        ),
        (
            &Gemini,
            stream(&[
                r#"{"candidates":[{}],"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":1}}"#,
                r#"{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":40,"candidatesTokenCount":27,"thoughtsTokenCount":400}}"#,
            ]),
        ),
    ]
}

#[test]
fn cached_and_reasoning_tokens_count_once_however_the_stream_is_chunked() {
    let usage = Usage {
        input_tokens: 60,
        output_tokens: 427,
        cache_read_input_tokens: 40,
        ..Usage::default()
    };
    for (api, reply) in replies() {
        for chunk in 1..=reply.len() {
            assert!(
                matches!(outcome(api, &reply, chunk), Outcome::Billed(it) if it.usage == usage),
                "{reply}"
            );
        }
    }
}

#[test]
fn a_stream_that_is_cut_at_any_byte_or_has_a_bad_counter_is_never_taken_as_billed() {
    for (api, reply) in replies() {
        let cut = (0..reply.trim_end().len()).map(|end| reply[..end].to_owned());
        let counter = if reply.contains(":427") { ":427" } else { ":27" };
        for reply in cut.chain([":-1", ":\"4\""].map(|bad| reply.replace(counter, bad))) {
            let outcome = outcome(api, &reply, 64);
            assert!(
                matches!(outcome, Outcome::Unknown(_) | Outcome::Partial { most_output: None, .. }),
                "{reply}"
            );
        }
    }
}

#[test]
fn overload_within_a_stream_costs_nothing_before_the_model_begins_and_little_after() {
    let busy = r#"{"type":"error","error":{"type":"overloaded_error"}}"#;
    let failed =
        r#"{"type":"response.failed","response":{"error":{"code":"server_is_overloaded"}}}"#;
    let cases: [(&dyn Api, &str, &str); 3] = [
        (&Responses, r#"{"type":"response.output_item.added"}"#, failed),
        (&Chat, r#"{"choices":[{}]}"#, r#"{"error":{"code":503}}"#),
        (&Gemini, r#"{"candidates":[{}]}"#, r#"{"error":{"status":"UNAVAILABLE"}}"#),
    ];
    for (api, output, error) in cases {
        assert_eq!(outcome(api, &stream(&[error]), 9), Outcome::NotRun);
        assert!(matches!(outcome(api, &stream(&[output, error]), 9), Outcome::Unknown(_)));
    }
    assert_eq!(outcome(&Anthropic, &stream(&[busy]), 9), Outcome::NotRun);
    let begun = outcome(&Anthropic, &stream(&[START, busy]), 9);
    assert!(
        matches!(begun, Outcome::Partial { prompt, most_output: Some(1024), .. } if prompt.usage.prompt() == 100)
    );
    let thinking = r#"{"type":"content_block_start","content_block":{"type":"thinking"}}"#;
    let hidden = outcome(&Anthropic, &stream(&[START, thinking, busy]), 9);
    assert!(matches!(hidden, Outcome::Partial { most_output: None, .. }));
}
