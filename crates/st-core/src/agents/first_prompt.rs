//! Giving an agent a prompt on its command line.

use super::FirstPrompt;

/// Linux refuses an argument of 128 KiB.
const MAX_PROMPT_BYTES: usize = 100_000;

/// The prompt as an agent is to get it, or what is wrong with it.
pub fn checked_prompt(prompt: &str) -> Result<String, String> {
    let prompt = prompt.replace("\r\n", "\n").trim().to_owned();
    if prompt.is_empty() {
        Err("the prompt is empty; say what the agent is to do".into())
    } else if prompt.len() > MAX_PROMPT_BYTES {
        Err(format!(
            "the prompt is over {MAX_PROMPT_BYTES} bytes; save it in a file, and ask the agent to read that"
        ))
    } else if prompt.contains(|it: char| it.is_control() && !matches!(it, '\n' | '\t')) {
        Err("the prompt has a control character; remove it".into())
    } else if prompt.starts_with('!') {
        Err("some agents would run a prompt that starts with ! as a shell command; begin it with a word".into())
    } else {
        Ok(prompt)
    }
}

impl FirstPrompt {
    /// What ends the command, so that `prompt` cannot be read as a flag, a command or a file.
    /// `None` if it can only be typed.
    pub fn arguments(self, prompt: &str) -> Option<Vec<String>> {
        match self {
            Self::Typed => None,
            Self::Flag(flag) => Some(vec![format!("{flag}={prompt}")]),
            Self::Argument => {
                // Even after `--`, Claude Code takes `update` for its command and Pi `@x` for a file.
                let is_special = prompt.starts_with('@') || !prompt.contains(char::is_whitespace);
                Some(vec!["--".into(), format!("{}{prompt}", if is_special { " " } else { "" })])
            }
        }
    }
}
