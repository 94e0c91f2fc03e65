//! The request fields that may leave. Anything else could make the provider run something (hosted
//! tools, `background`, pro mode), or use tokens that the body does not show
//! (`previous_response_id`, `conversation`, `prompt`, item references, file ids).

use crate::apis::openai::{CACHE_OPTIONS, IMAGE_TOKENS, SERVICE_TIER};
use crate::apis::shape::Shape::{
    Conversation, Data, Definition, Fact, Kind, List, Marker, Object, Open, Reasoning, Scalar,
    Setting, TextOr, Word,
};
use crate::apis::shape::{Grammar, Is, Noted, Shape};

pub static GRAMMAR: Grammar = Grammar { request: &REQUEST, image_tokens: IMAGE_TOKENS };

/// What `input_tokens` takes.
pub const COUNTED: &[&str] = &[
    "model",
    "input",
    "instructions",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "reasoning",
    "text",
    "truncation",
];

static REQUEST: Shape = Object(&[
    ("model", Fact(Noted::Model)),
    ("max_output_tokens", Fact(Noted::Ceiling)),
    ("input", Conversation(&ITEM)),
    ("instructions", Scalar),
    ("tools", List(&TOOL)),
    ("tool_choice", Data),
    ("parallel_tool_calls", Scalar),
    ("max_tool_calls", Scalar),
    ("reasoning", Setting(&REASONING)),
    ("text", Data),
    ("truncation", Kind(&["disabled"], &[("auto", Is::Trimming)])),
    ("include", List(&Scalar)),
    ("store", Fact(Noted::Store)),
    ("stream", Scalar),
    ("stream_options", Data),
    ("service_tier", SERVICE_TIER),
    ("prompt_cache_key", Scalar),
    ("prompt_cache_retention", Scalar),
    ("prompt_cache_options", CACHE_OPTIONS),
    ("access_programs", Data),
    ("client_metadata", Data),
    ("metadata", Data),
    ("safety_identifier", Scalar),
    ("user", Scalar),
    ("temperature", Scalar),
    ("top_p", Scalar),
    ("top_logprobs", Scalar),
]);

const REASONING: Shape = Open(&[("mode", Word(&["standard"]))]);

const PLAIN_ITEMS: &[&str] = &[
    "message",
    "agent_message",
    "function_call",
    "function_call_output",
    "custom_tool_call",
    "custom_tool_call_output",
    "local_shell_call",
    "local_shell_call_output",
    "apply_patch_call",
    "apply_patch_call_output",
    "tool_search_call",
    "tool_search_output",
    "additional_tools",
    "configuration_update",
    "web_search_call",
    "compaction",
];

static ITEM: Shape = Open(&[
    (
        "type",
        Kind(PLAIN_ITEMS, &[("reasoning", Is::Recalled), ("compaction_trigger", Is::Compaction)]),
    ),
    ("id", Fact(Noted::Id)),
    ("role", Fact(Noted::Role)),
    ("content", TextOr(&PART)),
    ("output", TextOr(&PART)),
    ("encrypted_content", Reasoning),
    ("tools", List(&TOOL)),
    ("reasoning", REASONING),
    ("service_tier", SERVICE_TIER),
]);

const PLAIN_PARTS: &[&str] =
    &["input_text", "output_text", "text", "refusal", "reasoning_text", "encrypted_content"];

static PART: Shape = Open(&[
    ("type", Kind(PLAIN_PARTS, &[("input_image", Is::Image), ("input_file", Is::File)])),
    ("text", Scalar),
    ("image_url", Fact(Noted::MediaUrl)),
    ("file_data", Fact(Noted::Media)),
    ("file_id", Word(&[])),
    ("file_url", Word(&[])),
    ("prompt_cache_breakpoint", Marker(&Data)),
]);

/// Only tools that the agent runs itself.
static TOOL: Shape = Definition(&TOOL_FIELDS);

static TOOL_FIELDS: Shape = Open(&[
    (
        "type",
        Kind(
            &["function", "custom", "namespace", "local_shell", "apply_patch"],
            &[("tool_search", Is::Hosted)],
        ),
    ),
    ("execution", Kind(&[], &[("client", Is::Local)])),
    ("tools", List(&TOOL)),
]);
