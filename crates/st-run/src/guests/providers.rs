//! Who serves which models: at what address, by which API, and with which key.

use anyhow::{Context, Result};
use st_gate::apis::{Api, anthropic, chat, gemini, responses};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApiKind {
    Anthropic,
    Responses,
    Chat,
    Gemini,
}

impl ApiKind {
    pub fn api(self) -> &'static dyn Api {
        match self {
            Self::Anthropic => &anthropic::Anthropic,
            Self::Responses => &responses::Responses,
            Self::Chat => &chat::Chat,
            Self::Gemini => &gemini::Gemini,
        }
    }
}

#[derive(Debug)]
pub struct Provider {
    pub name: &'static str,
    /// The best first.
    pub apis: &'static [ApiKind],
    /// `None` where its owner has to say.
    pub url: Option<&'static str>,
    pub key_variable: &'static str,
    /// How the names of its models begin.
    families: &'static [&'static str],
    pub model: Option<&'static str>,
    /// Its id in the catalogue of models that opencode and Pi carry.
    pub catalogue: Option<&'static str>,
}

pub static ANTHROPIC: Provider = Provider {
    name: "anthropic",
    apis: &[ApiKind::Anthropic],
    url: Some("https://api.anthropic.com"),
    key_variable: "ANTHROPIC_API_KEY",
    families: &["claude-"],
    model: Some("claude-sonnet-5-6"),
    catalogue: Some("anthropic"),
};

pub static OPENAI: Provider = Provider {
    name: "openai",
    apis: &[ApiKind::Responses, ApiKind::Chat],
    url: Some("https://api.openai.com/v1"),
    key_variable: "OPENAI_API_KEY",
    families: &["gpt-", "o1", "o3", "o4"],
    model: Some("gpt-6.2-sol"),
    catalogue: Some("openai"),
};

pub static GOOGLE: Provider = Provider {
    name: "google",
    apis: &[ApiKind::Gemini],
    url: Some("https://generativelanguage.googleapis.com"),
    key_variable: "GEMINI_API_KEY",
    families: &["gemini-"],
    model: Some("gemini-3.1-pro-preview"),
    catalogue: Some("google"),
};

pub static MOONSHOT: Provider = Provider {
    name: "moonshot",
    apis: &[ApiKind::Chat],
    url: Some("https://api.moonshot.ai/v1"),
    key_variable: "MOONSHOT_API_KEY",
    families: &["kimi-"],
    model: Some("kimi-k3"),
    catalogue: Some("moonshotai"),
};

pub static ALIBABA: Provider = Provider {
    name: "alibaba",
    apis: &[ApiKind::Chat],
    url: Some("https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
    key_variable: "DASHSCOPE_API_KEY",
    families: &["qwen"],
    model: Some("qwen3.7-max"),
    catalogue: Some("alibaba"),
};

static DEEPSEEK: Provider = Provider {
    name: "deepseek",
    apis: &[ApiKind::Chat],
    url: Some("https://api.deepseek.com"),
    key_variable: "DEEPSEEK_API_KEY",
    families: &["deepseek-"],
    model: Some("deepseek-v4-pro"),
    catalogue: Some("deepseek"),
};

static ZAI: Provider = Provider {
    name: "zai",
    apis: &[ApiKind::Chat],
    url: Some("https://api.z.ai/api/paas/v4"),
    key_variable: "ZAI_API_KEY",
    families: &["glm-"],
    model: Some("glm-5.3"),
    catalogue: Some("zai"),
};

/// Any server that speaks one of OpenAI's APIs.
pub static COMPATIBLE: Provider = Provider {
    name: "compatible",
    apis: &[ApiKind::Chat, ApiKind::Responses],
    url: None,
    key_variable: "OPENAI_API_KEY",
    families: &[],
    model: None,
    catalogue: None,
};

pub static ALL: [&Provider; 8] =
    [&ANTHROPIC, &OPENAI, &GOOGLE, &MOONSHOT, &ALIBABA, &DEEPSEEK, &ZAI, &COMPATIBLE];

impl Provider {
    pub fn named(name: &str) -> Result<&'static Self> {
        ALL.into_iter().find(|provider| provider.name == name).with_context(|| {
            format!("{name:?} is not one of {}", ALL.map(|provider| provider.name).join(", "))
        })
    }

    /// A name such as `qwen/qwen3-coder` is a router's, and tells nothing.
    pub fn of_model(model: &str) -> Option<&'static Self> {
        let serves = |it: &&Self| it.families.iter().any(|family| model.starts_with(family));
        ALL.into_iter().find(serves).filter(|_| !model.contains('/'))
    }

    pub fn host(&self) -> Option<&'static str> {
        self.url?.split('/').nth(2)
    }
}
