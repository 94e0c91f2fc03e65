//! Bounding a prompt by the provider's count of an earlier one.
//!
//! A byte is a safe bound for a token, and about four times too high. But an agent sends its whole
//! conversation each time, and the provider has already said what most of it counts as.

use std::collections::{HashMap, VecDeque};

use crate::apis::shape::{Piece, Prompt};

/// Beyond this many, the oldest is forgotten, and its conversation goes by bytes once more.
const MAX_KNOWN: usize = 48;
/// A longer conversation is not remembered.
const MAX_PIECES: usize = 20_000;
/// For what the provider adds around new parts, or in return for a changed setting.
const JOINING_TOKENS: u64 = 2048;

#[derive(Default)]
pub struct Prompts(VecDeque<Known>);

struct Known {
    model: String,
    tokens: u64,
    settings: u128,
    conversation: Vec<u128>,
    /// How often it has each piece.
    pieces: HashMap<u128, u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound {
    pub tokens: u64,
    /// How many of those rest on the provider's count.
    pub counted: u64,
}

fn pieces(prompt: &Prompt) -> impl Iterator<Item = &Piece> {
    prompt.conversation.iter().chain(&prompt.rest)
}

impl Prompts {
    pub fn remember(&mut self, model: &str, prompt: &Prompt, tokens: u64) {
        if prompt.is_trimmed || prompt.conversation.len() > MAX_PIECES {
            return;
        }
        // Of those that it continues, the last is kept: this one may be a side question.
        let is_continued = |known: &Known| known.model == model && known.is_start_of(prompt);
        let mut continued = self.0.iter().filter(|known| is_continued(known)).count();
        self.0.retain(|known| {
            let is_outdated = continued > 1 && is_continued(known);
            continued -= usize::from(is_outdated);
            !is_outdated
        });
        if self.0.len() >= MAX_KNOWN {
            self.0.pop_front();
        }
        let mut counts = HashMap::new();
        pieces(prompt).for_each(|piece| *counts.entry(piece.hash).or_default() += 1);
        self.0.push_back(Known {
            model: model.into(),
            tokens,
            settings: prompt.settings,
            conversation: prompt.conversation.iter().map(|piece| piece.hash).collect(),
            pieces: counts,
        });
    }

    /// `None` when nothing but the model's context bounds it.
    pub fn bound(&self, model: &str, prompt: &Prompt) -> Option<Bound> {
        // Each piece with how many like it came before, so that a repeat is not taken for the first.
        let mut seen: HashMap<u128, u32> = HashMap::new();
        let numbered = pieces(prompt).map(|piece| {
            let count = seen.entry(piece.hash).or_default();
            *count += 1;
            (piece, *count)
        });
        let numbered: Vec<_> = numbered.collect();
        let by_count = self.0.iter().filter(|known| known.model == model).filter_map(|known| {
            // Reasoning that the provider left out before may count once anything else has changed.
            let is_continued = known.is_start_of(prompt);
            let mut tokens = known.tokens.saturating_add(JOINING_TOKENS);
            for &(piece, number) in &numbered {
                tokens = tokens.saturating_add(match known.pieces.get(&piece.hash) {
                    Some(&count) if count >= number && is_continued => 0,
                    Some(&count) if count >= number => piece.reasoning,
                    _ => piece.most_tokens?,
                });
            }
            Some(Bound { tokens, counted: known.tokens })
        });
        let by_bytes = prompt.most_tokens.map(|tokens| Bound { tokens, counted: 0 });
        by_count.chain(by_bytes).min_by_key(|bound| bound.tokens)
    }
}

impl Known {
    fn is_start_of(&self, prompt: &Prompt) -> bool {
        let hashes = prompt.conversation.iter().map(|piece| &piece.hash);
        self.settings == prompt.settings
            && hashes.take(self.conversation.len()).eq(&self.conversation)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::apis::Api;
    use crate::apis::anthropic::Anthropic;
    use crate::ledger::Endpoint;

    fn prompt(messages: &[Value]) -> Prompt {
        let body = json!({"model": "m", "max_tokens": 1, "messages": messages}).to_string();
        let (head, ()) = hyper::Request::new(()).into_parts();
        Anthropic.inspect(Endpoint::Messages, &head, body.as_bytes()).unwrap().facts.prompt
    }

    /// How far the bound for `later` is above the 30,000 tokens that `earlier` counted as.
    fn added(earlier: &[Value], later: &[Value]) -> Option<u64> {
        let mut prompts = Prompts::default();
        prompts.remember("m", &prompt(earlier), 30_000);
        assert_eq!(prompts.bound("other", &prompt(later)).map_or(0, |it| it.counted), 0);
        prompts.bound("m", &prompt(later)).map(|bound| bound.tokens - 30_000 - JOINING_TOKENS)
    }

    fn user(content: impl Into<Value>) -> Value {
        json!({"role": "user", "content": content.into()})
    }

    #[test]
    fn only_what_is_new_goes_by_its_bytes_wherever_the_cache_marker_is() {
        let text = "word".repeat(25_000);
        let marked =
            json!([{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]);
        let (plain, more) = (user(text.clone()), user("a".repeat(1000)));
        assert!((1000..1100).contains(&added(&[user(marked)], &[plain.clone(), more]).unwrap()));
        let once = [plain.clone()];
        assert!(added(&once, &[plain.clone(), plain]).unwrap() > 100_000);
        assert!(added(&once, &[user(text + "!")]).unwrap() > 70_000);
    }

    #[test]
    fn a_pdf_is_bounded_once_it_has_been_counted() {
        let pdf = |data: &str| {
            user(json!([{"type": "document", "source": {"type": "base64", "data": data}}]))
        };
        assert!(added(&[pdf("AAAA")], &[pdf("AAAA"), user("and?")]).unwrap() < 100);
        assert_eq!(added(&[pdf("AAAA")], &[pdf("AAAA"), pdf("BBBB")]), None);
        assert_eq!(added(&[pdf("AAAA")], &[pdf("AAAA"), pdf("AAAA")]), None);
        // To compact, Claude Code rewrites the message that it is in.
        let long = "A".repeat(5000);
        let mut rewritten = pdf(&long);
        rewritten["content"].as_array_mut().unwrap().push(json!({"type": "text", "text": "more"}));
        assert!(added(&[pdf(&long)], &[rewritten]).unwrap() < 200);
    }

    #[test]
    fn reasoning_that_may_have_been_left_out_counts_again_when_the_conversation_is_rewound() {
        let block = json!([{"type": "thinking", "thinking": "", "signature": "s".repeat(50_000)}]);
        let thought = json!({"role": "assistant", "content": block});
        let earlier = [user("a".repeat(100_000)), thought, user("next")];
        assert_eq!(added(&earlier, &earlier), Some(0));
        assert!(added(&earlier, &earlier[..2]).unwrap() >= 50_000);
    }
}
