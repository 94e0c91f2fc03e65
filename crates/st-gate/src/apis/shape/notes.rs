//! What the walk over a request has seen so far.

use super::{Facts, Is, Noted, Piece};

/// What the provider adds to a prompt: the instructions for tools, thinking and output formats.
const PROMPT_OVERHEAD: u64 = 4096;

#[derive(Default)]
pub struct Notes {
    pub facts: Facts,
    pub draft: Draft,
    pub block: Block,
    /// Each with whether it is of the conversation.
    drafts: Vec<(bool, u128, Draft)>,
    /// A file is known by its own hash, since an agent may rewrite the message around it.
    files: Vec<u128>,
    hasher: blake3::Hasher,
    /// Within a marker.
    pub is_muted: bool,
    pub longest_definition: u64,
    is_unstored: bool,
}

/// The piece that is being read.
#[derive(Clone, Copy, Default)]
pub struct Draft {
    pub bytes: u64,
    pub reasoning: u64,
    pub is_setting: bool,
    pub is_the_models: bool,
    pub has_definition: bool,
    images: u64,
    media_bytes: u64,
    references: u64,
    recalls: bool,
}

/// The innermost item of a list.
#[derive(Default)]
pub struct Block {
    is_image: bool,
    is_file: bool,
    is_recalled: bool,
    is_hosted: bool,
    is_local: bool,
    has_id: bool,
    pub is_named: bool,
    pub has_reasoning: bool,
    media_bytes: u64,
    media_hash: u128,
}

pub enum Leaf<'a> {
    Text(&'a str),
    Count(u64),
    Flag(bool),
    Other,
}

fn short(hasher: &blake3::Hasher) -> u128 {
    let mut hash = [0; 16];
    hasher.finalize_xof().fill(&mut hash);
    u128::from_le_bytes(hash)
}

impl Notes {
    /// Takes a value into the piece's hash and size.
    pub fn absorb(&mut self, key: &str, value: &str) {
        self.draft.bytes += value.len() as u64 + 2;
        // An agent writes one text as a block while a marker is on it, and as a string afterwards.
        if !self.is_muted && (key, value) != ("type", "text") {
            for part in [key, value] {
                self.hasher.update(&(part.len() as u64).to_le_bytes());
                // BLAKE3 hashes many chunks at once only from an aligned start.
                match part.len() > blake3::CHUNK_LEN {
                    true => self.hasher.update(blake3::hash(part.as_bytes()).as_bytes()),
                    false => self.hasher.update(part.as_bytes()),
                };
            }
        }
    }

    pub fn mark(&mut self, is: Is) {
        match is {
            Is::Image => self.block.is_image = true,
            Is::File => self.block.is_file = true,
            Is::Recalled => self.block.is_recalled = true,
            Is::Hosted => self.block.is_hosted = true,
            Is::Local => self.block.is_local = true,
            Is::Reference => self.draft.references += 1,
            Is::TheModels => self.draft.is_the_models = true,
            Is::Trimming => self.facts.prompt.is_trimmed = true,
            Is::Compaction => self.facts.compacts = true,
            Is::HourCache => self.facts.hour_cache = true,
        }
    }

    /// The error is what is wrong with the field.
    pub fn note(
        &mut self,
        field: &'static str,
        noted: Noted,
        leaf: Leaf,
    ) -> Result<(), &'static str> {
        if let (
            Noted::Media | Noted::MediaUrl | Noted::Inline | Noted::MediaType,
            Leaf::Text(text),
        ) = (noted, &leaf)
        {
            let mut hasher = blake3::Hasher::new();
            hasher.update(&self.block.media_hash.to_le_bytes()).update(field.as_bytes());
            self.block.media_hash = short(hasher.update(text.as_bytes()));
        }
        let facts = &mut self.facts;
        match (noted, leaf) {
            (Noted::Model, Leaf::Text(model)) => facts.model = Some(model.into()),
            (Noted::Id, _) => self.block.has_id = true,
            (Noted::Role, _) => self.block.is_named = true,
            (Noted::Ceiling, Leaf::Count(tokens)) => facts.ceilings.push((field, tokens)),
            (Noted::Ceiling, Leaf::Text(_)) => return Err("must be a whole number"),
            (Noted::ThinkingBudget, Leaf::Count(tokens)) => facts.thinking_budget = Some(tokens),
            (Noted::ThinkingBudget, Leaf::Other) | (Noted::One, Leaf::Count(1)) => {}
            (Noted::One, _) => return Err("must be 1"),
            (Noted::Stream, Leaf::Flag(flag)) => facts.streams = flag,
            (Noted::StreamUsage, Leaf::Flag(flag)) => facts.streams_usage = flag,
            (Noted::Store, Leaf::Flag(flag)) => self.is_unstored = !flag,
            (Noted::Priced(words), Leaf::Text(word)) => {
                facts.unpriced_option =
                    facts.unpriced_option.or((!words.contains(&word)).then_some(field));
            }
            (Noted::MediaUrl, Leaf::Text(url)) if !url.starts_with("data:") => {
                return Err("may only be a data: URL");
            }
            (Noted::Inline, Leaf::Text(data)) => {
                (self.block.media_bytes, self.block.is_file) = (data.len() as u64, true);
            }
            (Noted::Media | Noted::MediaUrl, Leaf::Text(data)) => {
                self.block.media_bytes = data.len() as u64;
            }
            (Noted::MediaType, Leaf::Text(kind)) => match kind.split('/').next() {
                Some("image") => self.block.is_image = true,
                // Sound has rates of its own, and a film has sound.
                Some("audio" | "video") => facts.unpriced_option = Some(field),
                _ => {}
            },
            _ => return Err(super::walk::UNKNOWN_FORM),
        }
        Ok(())
    }

    /// The error is what is wrong with the block.
    pub fn end_block(&mut self, outer: Block) -> Result<(), &'static str> {
        let (block, draft) = (std::mem::replace(&mut self.block, outer), &mut self.draft);
        if block.is_image {
            draft.images += 1;
            draft.media_bytes += block.media_bytes;
        } else if block.is_file {
            self.files.push(block.media_hash);
            draft.media_bytes += block.media_bytes;
        }
        draft.recalls |= block.is_recalled && !block.has_reasoning;
        if block.is_hosted && !block.is_local {
            Err("would be run by the provider")
        } else if block.has_id && !block.is_named {
            Err("stands for something that the provider has stored")
        } else {
            Ok(())
        }
    }

    pub fn end_piece(&mut self, is_conversation: bool) {
        let hash = short(&self.hasher);
        self.hasher.reset();
        let draft = std::mem::take(&mut self.draft);
        self.drafts.push((is_conversation, hash, draft));
    }

    /// No token of text is shorter than a byte.
    pub fn finish(mut self, body_bytes: u64, image_tokens: u64) -> Facts {
        let prompt = &mut self.facts.prompt;
        // What a reference stands for can change while the reference does not.
        let others = self.drafts.iter().filter(|(.., draft)| draft.has_definition);
        let definitions = others.fold(0_u128, |sum, (_, hash, _)| sum.wrapping_add(*hash));
        prompt.most_tokens = self.files.is_empty().then_some(body_bytes + PROMPT_OVERHEAD);
        let files = self.files.iter().map(|&hash| Piece { hash, most_tokens: None, reasoning: 0 });
        prompt.rest.extend(files);
        for &(is_conversation, hash, draft) in &self.drafts {
            let is_bounded = self.is_unstored || !draft.recalls;
            let added = (draft.references.saturating_mul(self.longest_definition))
                .saturating_add(draft.images * image_tokens);
            let with_media = |bytes: u64| {
                is_bounded.then(|| bytes.saturating_sub(draft.media_bytes).saturating_add(added))
            };
            prompt.most_tokens = prompt.most_tokens.and_then(with_media);
            let piece = Piece {
                hash: if draft.references > 0 { hash.wrapping_add(definitions) } else { hash },
                most_tokens: with_media(draft.bytes),
                reasoning: draft.reasoning,
            };
            if draft.is_setting {
                prompt.settings = prompt.settings.wrapping_add(hash);
            }
            if is_conversation { &mut prompt.conversation } else { &mut prompt.rest }.push(piece);
        }
        self.facts
    }
}
