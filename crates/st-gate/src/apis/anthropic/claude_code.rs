//! What Claude Code is told when it runs behind a gate, in a sandbox or not.

/// The longest that it can be told to wait for a request that is waiting its turn.
const PATIENCE_MS: &str = "1800000";

pub const VARIABLES: [(&str, &str); 8] = [
    // It then says which subagent asks, and what for.
    ("CLAUDE_CODE_GATEWAY_HINT_HEADERS", "1"),
    // The first has no known price, and the second runs another model on the provider's side.
    ("CLAUDE_CODE_DISABLE_FAST_MODE", "1"),
    ("CLAUDE_CODE_DISABLE_ADVISOR_TOOL", "1"),
    // A base URL turns it off.
    ("CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING", "1"),
    ("API_TIMEOUT_MS", PATIENCE_MS),
    ("CLAUDE_STREAM_IDLE_TIMEOUT_MS", PATIENCE_MS),
    ("CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS", PATIENCE_MS),
    ("CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS", PATIENCE_MS),
];

/// It would let a conversation grow to a million tokens, which few budgets have room to compact.
pub const COMPACT_WINDOW: (&str, &str) = ("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "200000");
