//! The request fields that may leave: OpenAI's, and those that agents send to compatible providers.
//! Anything else could make the provider search (`web_search_options`, `enable_search`, `plugins`),
//! bill another model (`models`), or bill for more than the reply (`audio`, `prediction`).

use crate::apis::openai::{CACHE_OPTIONS, IMAGE_TOKENS, SERVICE_TIER};
use crate::apis::shape::Shape::{
    Conversation, Data, Definition, Fact, Kind, List, Marker, Object, Open, Reasoning, Scalar,
    Setting, TextOr, Word,
};
use crate::apis::shape::{Grammar, Is, Noted, Shape};

pub static GRAMMAR: Grammar = Grammar { request: &REQUEST, image_tokens: IMAGE_TOKENS };

static REQUEST: Shape = Object(&[
    ("model", Fact(Noted::Model)),
    ("max_tokens", Fact(Noted::Ceiling)),
    ("max_completion_tokens", Fact(Noted::Ceiling)),
    ("messages", Conversation(&MESSAGE)),
    ("tools", List(&TOOL)),
    ("tool_choice", Data),
    ("parallel_tool_calls", Scalar),
    ("response_format", Data),
    ("n", Fact(Noted::One)),
    ("modalities", List(&Word(&["text"]))),
    ("stream", Fact(Noted::Stream)),
    ("stream_options", Open(&[("include_usage", Fact(Noted::StreamUsage))])),
    ("service_tier", SERVICE_TIER),
    ("prompt_cache_key", Scalar),
    ("prompt_cache_retention", Scalar),
    ("prompt_cache_options", CACHE_OPTIONS),
    ("reasoning_effort", Setting(&Scalar)),
    ("verbosity", Scalar),
    ("store", Scalar),
    ("metadata", Data),
    ("safety_identifier", Scalar),
    ("user", Scalar),
    ("stop", Data),
    ("seed", Scalar),
    ("temperature", Scalar),
    ("top_p", Scalar),
    ("frequency_penalty", Scalar),
    ("presence_penalty", Scalar),
    ("logit_bias", Data),
    ("logprobs", Scalar),
    ("top_logprobs", Scalar),
    // Other providers'.
    ("top_k", Scalar),
    ("min_p", Scalar),
    ("repetition_penalty", Scalar),
    ("thinking", Setting(&Open(&[("budget_tokens", Fact(Noted::ThinkingBudget))]))),
    ("thinking_budget", Fact(Noted::ThinkingBudget)),
    ("enable_thinking", Setting(&Scalar)),
    ("preserve_thinking", Setting(&Scalar)),
    ("reasoning", Setting(&Open(&[("mode", Word(&["standard"]))]))),
    ("chat_template_kwargs", Setting(&Data)),
    ("vl_high_resolution_images", Setting(&Scalar)),
    ("tool_stream", Scalar),
    ("cache_control", CACHE_CONTROL),
    ("promptCacheKey", Scalar),
    ("session_id", Scalar),
    ("provider", Data),
    ("usage", Data),
]);

static MESSAGE: Shape = Open(&[
    ("content", TextOr(&PART)),
    ("audio", Word(&[])),
    ("tools", List(&TOOL)),
    ("reasoning", Reasoning),
    ("reasoning_content", Reasoning),
    ("reasoning_details", Reasoning),
    ("cache_control", CACHE_CONTROL),
]);

static PART: Shape = Open(&[
    (
        "type",
        Kind(&["text", "refusal", "thinking"], &[("image_url", Is::Image), ("file", Is::File)]),
    ),
    ("text", Scalar),
    ("image_url", Open(&[("url", Fact(Noted::MediaUrl))])),
    ("file", Object(&[("filename", Scalar), ("file_data", Fact(Noted::MediaUrl))])),
    ("cache_control", CACHE_CONTROL),
    ("prompt_cache_breakpoint", Marker(&Data)),
]);

const TOOL: Shape = Definition(&Object(&[
    ("type", Word(&["function", "custom"])),
    ("function", Data),
    ("custom", Data),
    ("cache_control", CACHE_CONTROL),
]));

const CACHE_CONTROL: Shape = Marker(&Open(&[("ttl", Kind(&["5m"], &[("1h", Is::HourCache)]))]));
