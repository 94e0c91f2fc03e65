//! The request fields that may leave. Anything else could make the provider fetch or run
//! something (server tools, URL and file sources, `mcp_servers`, containers), bill another model
//! (`fallbacks`), or use tokens that the body does not show (threads, server-side compaction).

use crate::apis::shape::Shape::{
    Conversation, Data, Definition, Echoed, Fact, Kind, List, Marker, Object, Open, Reasoning,
    Scalar, Setting, TextOr, Word,
};
use crate::apis::shape::{Grammar, Is, Noted, Shape};

/// The provider scales an image down to at most 4,784 tokens.
pub static GRAMMAR: Grammar = Grammar { request: &REQUEST, image_tokens: 6000 };

/// What `count_tokens` takes.
pub const COUNTED: &[&str] = &[
    "model",
    "messages",
    "system",
    "tools",
    "tool_choice",
    "thinking",
    "output_config",
    "output_format",
    "context_management",
];

static REQUEST: Shape = Object(&[
    ("model", Fact(Noted::Model)),
    ("max_tokens", Fact(Noted::Ceiling)),
    ("messages", Conversation(&MESSAGE)),
    ("system", TextOr(&BLOCK)),
    ("tools", List(&TOOL)),
    (
        "tool_choice",
        Object(&[("type", Scalar), ("name", Scalar), ("disable_parallel_tool_use", Scalar)]),
    ),
    ("thinking", Setting(&Open(&[("budget_tokens", Fact(Noted::ThinkingBudget))]))),
    // Has the provider judge tool calls for Claude Code's auto mode.
    ("safeguards", List(&Open(&[("type", Word(&["dangerous_tool_use"]))]))),
    ("output_config", OUTPUT_CONFIG),
    ("output_format", FORMAT),
    ("context_management", Setting(&Object(&[("edits", List(&CONTEXT_EDIT))]))),
    ("cache_control", CACHE_CONTROL),
    ("metadata", Object(&[("user_id", Scalar)])),
    ("diagnostics", Object(&[("previous_message_id", Scalar)])),
    ("stop_sequences", List(&Scalar)),
    ("stream", Scalar),
    ("temperature", Scalar),
    ("top_k", Scalar),
    ("top_p", Scalar),
    ("service_tier", Word(&["auto", "standard_only"])),
    ("speed", Fact(Noted::Priced(&["standard"]))),
    ("inference_geo", Fact(Noted::Priced(&["global", "us"]))),
]);

static MESSAGE: Shape = Object(&[
    ("role", Kind(&["user", "system"], &[("assistant", Is::TheModels)])),
    ("content", TextOr(&BLOCK)),
    ("output_config", OUTPUT_CONFIG),
    ("clear_at", Scalar),
]);

static BLOCK: Shape = Echoed(&BLOCK_FIELDS);

pub fn is_block_field(name: &str) -> bool {
    BLOCK_FIELDS.iter().any(|(known, _)| *known == name)
}

const PLAIN_BLOCKS: &[&str] = &[
    "text",
    "document",
    "thinking",
    "redacted_thinking",
    "tool_use",
    "tool_result",
    "tool_addition",
    "tool_removal",
];

/// The fields of all block types together, since `type` may come last.
static BLOCK_FIELDS: [(&str, Shape); 20] = [
    ("type", Kind(PLAIN_BLOCKS, &[("image", Is::Image), ("tool_reference", Is::Reference)])),
    ("text", Scalar),
    ("cache_control", CACHE_CONTROL),
    ("id", Scalar),
    ("name", Scalar),
    ("input", Data),
    ("caller", Object(&[("type", Word(&["direct"]))])),
    ("tool_use_id", Scalar),
    ("content", TextOr(&BLOCK)),
    ("is_error", Scalar),
    ("status", Scalar),
    ("thinking", Reasoning),
    ("signature", Reasoning),
    ("data", Reasoning),
    ("source", SOURCE),
    ("title", Scalar),
    ("context", Scalar),
    ("citations", Data),
    ("tool_name", Scalar),
    ("tool", TOOL_CHANGE),
];

const SOURCE: Shape = Object(&[
    ("type", Kind(&["text"], &[("base64", Is::File)])),
    ("media_type", Scalar),
    ("data", Fact(Noted::Media)),
]);

const TOOL: Shape = Definition(&Object(&[
    ("type", Word(&["custom"])),
    ("name", Scalar),
    ("description", Scalar),
    ("input_schema", Data),
    ("input_examples", Data),
    ("cache_control", CACHE_CONTROL),
    ("strict", Scalar),
    ("defer_loading", Scalar),
    ("eager_input_streaming", Scalar),
]));

const TOOL_CHANGE: Shape = Object(&[
    ("type", Kind(&["tool_definition"], &[("tool_reference", Is::Reference)])),
    ("name", Scalar),
    ("definition", TOOL),
]);

const CACHE_CONTROL: Shape = Marker(&Object(&[
    ("type", Word(&["ephemeral"])),
    ("ttl", Kind(&["5m"], &[("1h", Is::HourCache)])),
    ("scope", Scalar),
]));

const FORMAT: Shape = Object(&[("type", Word(&["json_schema"])), ("schema", Data)]);

const OUTPUT_CONFIG: Shape = Object(&[
    ("effort", Scalar),
    ("format", FORMAT),
    ("task_budget", Object(&[("type", Scalar), ("total", Scalar), ("remaining", Scalar)])),
]);

/// These edits only remove tokens.
const CONTEXT_EDIT: Shape = Object(&[
    ("type", Kind(&["clear_thinking_20251015"], &[("clear_tool_uses_20250919", Is::Trimming)])),
    ("keep", Data),
    ("trigger", Data),
    ("clear_at_least", Data),
    ("clear_tool_inputs", Data),
    ("exclude_tools", Data),
]);
