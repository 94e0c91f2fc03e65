//! One pass over a request's body, which checks it against an API's grammar.

use std::borrow::Cow;
use std::fmt::{self, Write};

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use st_core::label;

use super::notes::{Leaf, Notes};
use super::{Facts, Grammar, Shape};

pub const UNKNOWN_FORM: &str = "has a form that the gate does not know";
/// A longer conversation is refused. No context holds one.
const MAX_ITEMS: usize = 200_000;
/// More kinds of unknown field are refused.
const MAX_ECHOES: usize = 16;

/// The facts, or a reason that names the field.
pub fn inspect(grammar: &Grammar, body: &[u8]) -> Result<Facts, String> {
    let mut walk = Walk::default();
    // serde does not check the strings that it skips.
    let body = str::from_utf8(body).or(Err("the request is not UTF-8"))?;
    let mut json = serde_json::Deserializer::from_str(body);
    let root = Node { shape: *grammar.request, field: "", walk: &mut walk };
    let Err(error) = json.deserialize_map(root).and_then(|()| json.end()) else {
        return Ok(walk.notes.finish(body.len() as u64, grammar.image_tokens));
    };
    // serde's own messages can quote the request, and a reason goes into the ledger.
    if !error.is_data() || walk.path.is_empty() {
        return Err("the request is not a JSON object".into());
    }
    let unknown = || format!("{} {UNKNOWN_FORM}", walk.place());
    Err(format!("the request field {}", walk.problem.clone().unwrap_or_else(unknown)))
}

enum Step<'de> {
    Key(Cow<'de, str>),
    Index(usize),
}

#[derive(Default)]
struct Walk<'de> {
    notes: Notes,
    /// After an error, the way to it.
    path: Vec<Step<'de>>,
    problem: Option<String>,
    /// The first unknown field of this piece, which has yet to prove to be the model's.
    echo: Option<String>,
}

impl Walk<'_> {
    fn place(&self) -> String {
        let mut place = String::new();
        for step in &self.path {
            let _ = match step {
                Step::Key(key) => write!(place, ".{}", label::shown(key)),
                Step::Index(index) => write!(place, "[{index}]"),
            };
        }
        place.trim_start_matches('.').into()
    }

    fn fail<T, E: de::Error>(&mut self, problem: &str) -> Result<T, E> {
        self.problem = Some(format!("{} {problem}", self.place()));
        Err(E::custom("refused"))
    }

    fn echoed<E: de::Error>(&mut self, key: &str) -> Result<(), E> {
        let (place, echoes) = (self.place(), &mut self.notes.facts.echoes);
        if !echoes.iter().any(|(name, _)| name == key) {
            echoes.push((key.into(), place.clone()));
        }
        if echoes.len() > MAX_ECHOES || label::plain(key).is_none() {
            return self.fail("is not allowed");
        }
        self.echo.get_or_insert(place);
        Ok(())
    }

    fn end_piece<E: de::Error>(&mut self, is_conversation: bool) -> Result<(), E> {
        if let Some(place) = self.echo.take().filter(|_| !self.notes.draft.is_the_models) {
            self.problem = Some(format!("{place} is not allowed"));
            return Err(E::custom("refused"));
        }
        self.notes.end_piece(is_conversation);
        Ok(())
    }
}

struct Node<'a, 'de> {
    shape: Shape,
    /// The nearest known field above it.
    field: &'static str,
    walk: &'a mut Walk<'de>,
}

impl<'de> DeserializeSeed<'de> for Node<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        let Self { shape, field, walk } = self;
        match shape {
            Shape::Data | Shape::Reasoning => {
                let (text, notes) = (<&RawValue>::deserialize(json)?.get(), &mut walk.notes);
                notes.absorb(field, text);
                if matches!(shape, Shape::Reasoning) && text != "null" {
                    notes.draft.reasoning += text.len() as u64;
                    notes.block.has_reasoning = true;
                }
            }
            Shape::Definition(&shape) => {
                let before = walk.notes.draft.bytes;
                Node { shape, field, walk }.deserialize(json)?;
                let notes = &mut walk.notes;
                notes.longest_definition = notes.longest_definition.max(notes.draft.bytes - before);
                (notes.facts.has_tools, notes.draft.has_definition) = (true, true);
            }
            Shape::Marker(&shape) => {
                walk.notes.is_muted = true;
                Node { shape, field, walk }.deserialize(json)?;
                walk.notes.is_muted = false;
            }
            Shape::Setting(&shape) => {
                walk.notes.draft.is_setting = true;
                Node { shape, field, walk }.deserialize(json)?;
            }
            _ => json.deserialize_any(Node { shape, field, walk })?,
        }
        Ok(())
    }
}

impl Node<'_, '_> {
    fn leaf<E: de::Error>(self, leaf: Leaf, text: &str) -> Result<(), E> {
        let Self { shape, mut field, walk } = self;
        let (words, kinds) = match shape {
            Shape::Word(words) => (words, &[][..]),
            Shape::Kind(words, kinds) => (words, kinds),
            _ => (&[][..], &[][..]),
        };
        match (shape, leaf) {
            (Shape::Scalar, _) => {}
            (Shape::TextOr(_) | Shape::Conversation(_), Leaf::Text(_)) => field = "text",
            (Shape::Word(_) | Shape::Kind(..), Leaf::Text(_)) => {
                walk.notes.block.is_named = true;
                match kinds.iter().find(|(word, _)| *word == text) {
                    Some(&(_, is)) => walk.notes.mark(is),
                    None if words.contains(&text) => {}
                    None if words.is_empty() && kinds.is_empty() => {
                        return walk.fail("is not allowed");
                    }
                    None => return walk.fail(&format!("may not be {}", label::shown(text))),
                }
            }
            (Shape::Fact(noted), leaf) => {
                if let Err(problem) = walk.notes.note(field, noted, leaf) {
                    return walk.fail(problem);
                }
            }
            _ => return walk.fail(UNKNOWN_FORM),
        }
        walk.notes.absorb(field, text);
        Ok(())
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Node<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a known request field")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<(), E> {
        self.leaf(Leaf::Flag(flag), if flag { "true" } else { "false" })
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.leaf(Leaf::Other, &number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        self.leaf(Leaf::Other, &format!("{number:e}"))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.leaf(Leaf::Count(number), &number.to_string())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.leaf(Leaf::Text(text), text)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Self { shape: list, field, walk } = self;
        let (Shape::List(&shape) | Shape::TextOr(&shape) | Shape::Conversation(&shape)) = list
        else {
            return walk.fail(UNKNOWN_FORM);
        };
        for index in 0..MAX_ITEMS {
            walk.path.push(Step::Index(index));
            let outer = std::mem::take(&mut walk.notes.block);
            let item = items.next_element_seed(Node { shape, field, walk })?;
            walk.notes.end_block(outer).or_else(|problem| walk.fail(problem))?;
            walk.path.pop();
            if item.is_none() {
                return Ok(());
            }
            walk.notes.draft.bytes += 3;
            if matches!(list, Shape::Conversation(_)) {
                walk.end_piece(true)?;
            }
        }
        walk.fail(&format!("has over {MAX_ITEMS} items"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let Self { shape: object, walk, .. } = self;
        let (Shape::Object(fields) | Shape::Open(fields) | Shape::Echoed(fields)) = object else {
            return walk.fail(UNKNOWN_FORM);
        };
        let mut seen = 0_u64;
        while let Some(Key(key)) = entries.next_key()? {
            let position = fields.iter().position(|(name, _)| *name == key);
            walk.path.push(Step::Key(key.clone()));
            let (field, shape) = match (position, object) {
                // The provider might read the other one.
                (Some(at), _) if seen & (1 << at) != 0 => return walk.fail("is given twice"),
                (Some(at), _) => {
                    seen |= 1 << at;
                    fields[at]
                }
                (None, Shape::Object(_)) => return walk.fail("is not allowed"),
                (None, _) => {
                    if matches!(object, Shape::Echoed(_)) {
                        walk.echoed(&key)?;
                    }
                    walk.notes.absorb("", &key);
                    ("", Shape::Data)
                }
            };
            walk.notes.draft.bytes += field.len() as u64 + 4;
            entries.next_value_seed(Node { shape, field, walk })?;
            if walk.path.len() == 1 {
                walk.end_piece(false)?;
            }
            walk.path.pop();
        }
        Ok(())
    }
}
