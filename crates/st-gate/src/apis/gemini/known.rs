//! The request fields that may leave. Anything else could make the provider run something (search,
//! URL context, code execution), or use tokens that the body does not show (`cachedContent`,
//! `fileData`). The API also takes every name in snake case, so no object here is open.

use crate::apis::shape::Shape::{
    Conversation, Data, Definition, Fact, List, Object, Reasoning, Scalar, Setting, Word,
};
use crate::apis::shape::{Grammar, Noted, Shape};

/// A large image is cut into tiles of 258 tokens.
pub static GRAMMAR: Grammar = Grammar { request: &REQUEST, image_tokens: 20_000 };

static REQUEST: Shape = Object(&[
    ("contents", Conversation(&CONTENT)),
    ("systemInstruction", Object(&[("role", Scalar), ("parts", List(&PART))])),
    ("tools", List(&Definition(&Object(&[("functionDeclarations", Data)])))),
    ("toolConfig", Object(&[("functionCallingConfig", Data)])),
    ("generationConfig", GENERATION),
    ("safetySettings", Data),
    ("labels", Data),
    ("serviceTier", Fact(Noted::Priced(&["standard", "flex"]))),
]);

static CONTENT: Shape = Object(&[("role", Scalar), ("parts", List(&PART))]);

static PART: Shape = Object(&[
    ("text", Scalar),
    ("thought", Scalar),
    ("thoughtSignature", Reasoning),
    ("partMetadata", Data),
    ("mediaResolution", Data),
    (
        "inlineData",
        Object(&[
            ("mimeType", Fact(Noted::MediaType)),
            ("data", Fact(Noted::Inline)),
            ("displayName", Scalar),
        ]),
    ),
    ("functionCall", Data),
    (
        "functionResponse",
        Object(&[("id", Scalar), ("name", Scalar), ("response", Data), ("parts", List(&PART))]),
    ),
]);

const GENERATION: Shape = Object(&[
    ("maxOutputTokens", Fact(Noted::Ceiling)),
    ("candidateCount", Fact(Noted::One)),
    ("responseModalities", List(&Word(&["TEXT"]))),
    ("thinkingConfig", Setting(&Data)),
    ("responseMimeType", Scalar),
    ("responseSchema", Data),
    ("responseJsonSchema", Data),
    ("stopSequences", Data),
    ("seed", Scalar),
    ("temperature", Scalar),
    ("topK", Scalar),
    ("topP", Scalar),
    ("frequencyPenalty", Scalar),
    ("presencePenalty", Scalar),
]);
