//! The request fields that may leave, as a grammar that each API fills in, and what a request that
//! follows it shows of its cost.

mod notes;
mod walk;

pub use self::walk::inspect;

pub type Fields = &'static [(&'static str, Shape)];

#[derive(Clone, Copy)]
pub enum Shape {
    /// Any JSON, which the provider only shows to the model.
    Data,
    /// As `Data`, for earlier reasoning, which the provider may leave out of the prompt.
    Reasoning,
    /// A string, number, boolean or null.
    Scalar,
    Word(&'static [&'static str]),
    /// One of these words, some of which say something of the block that they are in.
    Kind(&'static [&'static str], &'static [(&'static str, Is)]),
    Fact(Noted),
    /// These fields and no other.
    Object(Fields),
    /// Any other field is `Data`.
    Open(Fields),
    /// Any other field is `Data` if the provider sent it, in a message of the model's.
    Echoed(Fields),
    List(&'static Shape),
    /// A string, or a list of these.
    TextOr(&'static Shape),
    /// As `TextOr`, where each item is one [`Piece`].
    Conversation(&'static Shape),
    /// A tool, which a reference elsewhere may stand for.
    Definition(&'static Shape),
    /// It adds no token, and moves from one request to the next.
    Marker(&'static Shape),
    /// It decides how much of the earlier reasoning the model sees.
    Setting(&'static Shape),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Is {
    Image,
    /// Compressed pages can hold any number of tokens, unless they are an image's.
    File,
    /// The provider puts a tool's whole definition in its place.
    Reference,
    /// Without its own text, it stands for something that the provider may have stored.
    Recalled,
    /// The provider may drop parts of the conversation, so its count says little of the next request.
    Trimming,
    Compaction,
    /// A tool that the provider runs, unless it also says `Local`.
    Hosted,
    Local,
    TheModels,
    HourCache,
}

/// A value that bears on the request's worst case.
#[derive(Clone, Copy)]
pub enum Noted {
    Model,
    /// An item with an id, and neither a type nor a role, stands for one that the provider stored.
    Id,
    Role,
    Ceiling,
    ThinkingBudget,
    /// How many replies to write.
    One,
    Stream,
    StreamUsage,
    Store,
    /// Only these words have a price.
    Priced(&'static [&'static str]),
    /// Encoded bytes of an image or a file.
    Media,
    /// The same as a `data:` URL. Any other URL would be fetched.
    MediaUrl,
    /// The same, which are a file unless their type says that they are an image.
    Inline,
    MediaType,
}

/// What of an API's requests is plain data.
pub struct Grammar {
    pub request: &'static Shape,
    /// The most that one image can count as.
    pub image_tokens: u64,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Facts {
    pub model: Option<String>,
    /// Each field that limits the reply, with its value.
    pub ceilings: Vec<(&'static str, u64)>,
    pub thinking_budget: Option<u64>,
    pub hour_cache: bool,
    /// A field whose value has no price in the table.
    pub unpriced_option: Option<&'static str>,
    pub streams: bool,
    pub streams_usage: bool,
    pub compacts: bool,
    pub has_tools: bool,
    /// Unknown fields of the model's own messages: each one's name, and where it first is.
    pub echoes: Vec<(String, String)>,
    pub prompt: Prompt,
}

/// A prompt in parts that can be recognised in a later request, with none of its text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prompt {
    /// The most that it can count as, going by the request alone. `None` when that says nothing.
    pub most_tokens: Option<u64>,
    pub conversation: Vec<Piece>,
    /// One for each of the request's other fields, and for each file.
    pub rest: Vec<Piece>,
    /// Differs when a [`Shape::Setting`] does.
    pub settings: u128,
    pub is_trimmed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub hash: u128,
    pub most_tokens: Option<u64>,
    /// How many of those are earlier reasoning.
    pub reasoning: u64,
}

impl Facts {
    /// The provider might go by either, if there are two.
    pub fn ceiling(&self) -> Option<u64> {
        self.ceilings.iter().map(|(_, tokens)| *tokens).max()
    }
}
