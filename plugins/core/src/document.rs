//! The policy as its author writes it. Comments on these types become the JSON Schema's descriptions.
//!
//! For a list that limits something, absent means "no limit" and empty means "nothing".

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Gives every block the same wire form: camelCase keys, and no unknown ones.
macro_rules! blocks {
    ($($block:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        $block
    )*};
}

blocks! {
    /// A Remit policy. Every block is optional, and paths are relative to the file.
    #[derive(Default)]
    #[serde(default)]
    pub struct Document {
        /// Remit's own token service.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub authority: Option<Authority>,
        /// Other signers of credentials: identity providers, CI systems, Halos.
        pub issuers: Vec<Issuer>,
        /// Model aliases, each with the patterns of provider ids that it stands for.
        pub models: BTreeMap<String, Vec<String>>,
        /// Which agents may act, and with what.
        pub agents: Agents,
        /// Rollout rings. A root is in at most one.
        pub rings: Vec<Ring>,
        /// Named restrictions that rings refer to.
        pub profiles: Vec<Profile>,
        /// The organisation's tree.
        pub units: Vec<Unit>,
        /// How the gateway applies the rules.
        pub gateway: Gateway,
        /// Further components that run after the built-in checks and can only refuse.
        pub plugins: Vec<Plugin>,
    }

    pub struct Authority {
        /// Where gateways poll for revocations and agent states. Without it, only the key is trusted.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub url: Option<String>,
        /// A file with the authority's public key, in PEM.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub public_key_file: Option<String>,
        /// The same key, inline.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub public_key: Option<String>,
        /// The `iss` of the tokens that it mints.
        #[serde(default = "default_issuer")]
        pub issuer: String,
        /// The `aud` of the tokens that it mints.
        #[serde(default = "default_audience")]
        pub audience: String,
    }

    #[derive(Default)]
    pub struct Issuer {
        /// The exact `iss` claim.
        pub issuer: String,
        /// The `aud` that a token must name.
        pub audience: String,
        /// Patterns for the `sub` claims that this issuer may assert.
        pub subjects: Vec<String>,
        /// A file with one or more PEM public keys.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub public_key_file: Option<String>,
        /// One or more PEM public keys, inline.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub public_key: Option<String>,
        /// A file with a JSON Web Key Set.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub jwks_file: Option<String>,
        /// A JSON Web Key Set, inline.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub jwks: Option<serde_json::Value>,
        /// Where gateways fetch the key set, in the background.
        #[serde(rename = "jwksURL", skip_serializing_if = "Option::is_none")]
        pub jwks_url: Option<String>,
        /// The only groups that this issuer may assert. Others in a token are ignored.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub groups: Option<Vec<String>>,
        /// The claim that holds the groups, if it is not `groups`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub groups_claim: Option<String>,
        /// Where gateways poll a revocation list in Halos's format.
        #[serde(rename = "revocationsURL", skip_serializing_if = "Option::is_none")]
        pub revocations_url: Option<String>,
        /// A file with the bearer token for `revocationsURL`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub revocations_token_file: Option<String>,
    }

    #[serde(default)]
    pub struct Agents {
        /// The most agents in one chain, up to 5.
        pub max_depth: u32,
        /// The longest lifetime of a delegated credential, up to 3600.
        #[serde(rename = "maxTTLSeconds")]
        pub max_ttl_seconds: u32,
        /// Whether the router may put agents into experiments.
        pub experiments: bool,
        /// Aliases or patterns of the models that may be called.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub allowed_models: Option<Vec<String>>,
        /// Tools that no request may declare or call.
        pub denied_tools: Vec<String>,
        /// How a credential without `act` is treated.
        pub roots: Roots,
        /// What happens to a request that declares a denied tool.
        pub on_denied_tool: OnDeniedTool,
        /// Patterns for the ids of server-side state that requests may point at.
        pub trusted_stored: Vec<String>,
        /// What happens to an agent that the authority's registry lacks.
        pub unregistered: Unregistered,
        /// The agents that may appear in a chain.
        pub actors: Vec<Actor>,
        /// The remote A2A agents that may be called.
        pub remote: Vec<Remote>,
    }

    #[derive(Copy, Default, Eq)]
    pub enum Roots {
        /// `allowedModels` and `deniedTools` bind roots too.
        #[default]
        Limit,
        /// Only a root's own scope binds it.
        Exempt,
        /// Only delegated credentials pass.
        Refuse,
    }

    #[derive(Copy, Default, Eq)]
    pub enum OnDeniedTool {
        /// Refuse the request.
        #[default]
        Refuse,
        /// Cut the declaration out, and let the request go on.
        Strip,
    }

    #[derive(Copy, Default, Eq)]
    pub enum Unregistered {
        /// Refuse its requests.
        #[default]
        Refuse,
        /// Log its requests, and let them go on.
        Log,
    }

    #[derive(Default)]
    pub struct Actor {
        /// The role or name that the `act` claim gives.
        pub name: String,
        /// The harness labels that it may state at a token exchange.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub harnesses: Option<Vec<String>>,
        /// The root must hold one of these groups.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub groups: Option<Vec<String>>,
        /// Narrows `allowedModels` for this agent and its descendants.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub models: Option<Vec<String>>,
        /// The only tools that this agent and its descendants may use.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub tools: Option<Vec<String>>,
        /// Adds to `deniedTools` for this agent and its descendants.
        #[serde(default)]
        pub denied_tools: Vec<String>,
    }

    #[derive(Default)]
    pub struct Remote {
        /// The name that profiles, units and logs use.
        pub name: String,
        /// The https address of its AgentCard.
        #[serde(rename = "cardURL")]
        pub card_url: String,
        /// The digest of the whole card, as `remit card pin` prints it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub digest: Option<String>,
        /// The digest of the card without its signatures. Needs a pinned key.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub content_digest: Option<String>,
        /// The key set that signs the card.
        #[serde(rename = "jwksURL", skip_serializing_if = "Option::is_none")]
        pub jwks_url: Option<String>,
        /// A file with the PEM key that signs the card.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub public_key_file: Option<String>,
        /// The same key, inline.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub public_key: Option<String>,
        /// The https addresses under which it may be called. Default: the card's origin.
        #[serde(default)]
        pub endpoints: Vec<String>,
        /// The skills of which a caller must name one.
        #[serde(default)]
        pub skills: Vec<String>,
        /// The rings whose roots may call it.
        #[serde(default)]
        pub rings: Vec<String>,
        /// The units whose roots may call it.
        #[serde(default)]
        pub units: Vec<String>,
        /// Allows CONNECT, which hides paths, skills and the card from the gateway.
        #[serde(default)]
        pub tunnel: bool,
    }

    #[derive(Default)]
    pub struct Ring {
        pub name: String,
        /// Roots that are in this ring, whatever their groups.
        #[serde(default)]
        pub users: Vec<String>,
        /// Groups whose members are in this ring.
        #[serde(default)]
        pub groups: Vec<String>,
        /// The share of the remaining roots that is in this ring, in steps of 0.01.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub percent: Option<f64>,
        /// Takes every root that no other ring does.
        #[serde(default)]
        pub default: bool,
        /// The profile that restricts this ring's roots.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub profile: Option<String>,
    }

    #[derive(Default)]
    pub struct Profile {
        pub name: String,
        /// A profile whose restrictions apply as well.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub extends: Option<String>,
        #[serde(default)]
        pub agents: Narrowing,
    }

    #[derive(Default)]
    pub struct Unit {
        pub name: String,
        /// The unit above, whose restrictions apply as well.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub parent: Option<String>,
        /// Roots that are in this unit.
        #[serde(default)]
        pub users: Vec<String>,
        /// Groups whose members are in this unit.
        #[serde(default)]
        pub groups: Vec<String>,
        #[serde(default)]
        pub agents: Narrowing,
    }

    /// What a profile or unit takes away. It never adds.
    #[derive(Default)]
    pub struct Narrowing {
        /// A lower limit on the chain's depth.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub max_depth: Option<u32>,
        /// The only remote agents that stay within reach.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub remote: Option<Vec<String>>,
    }

    #[serde(default)]
    pub struct Gateway {
        pub mode: Mode,
        /// The prefix of the headers that tell the upstream who is calling.
        pub header_prefix: String,
        /// The largest request body, before and after decoding.
        pub max_body_bytes: u32,
        /// How old the last revocation list may be before requests get 503.
        pub max_stale_seconds: u32,
        /// Further prefixes in front of the providers' own paths.
        pub path_prefixes: Vec<String>,
        /// Paths whose requests pass unread. They still need a credential.
        pub passthrough_paths: Vec<String>,
        /// Logs allowed requests too.
        pub log_allows: bool,
    }

    #[derive(Copy, Default, Eq)]
    pub enum Mode {
        /// Refuse what the policy forbids.
        #[default]
        Enforce,
        /// Only log and count it. Bad credentials are still refused.
        Monitor,
    }

    #[derive(Default)]
    pub struct Plugin {
        /// The name that its refusals carry.
        pub name: String,
        /// The component's file.
        pub file: String,
        /// The SHA-256 of that file, in hex.
        pub sha256: String,
        /// Settings that are handed to the plugin.
        #[serde(default)]
        pub config: BTreeMap<String, String>,
    }
}

fn default_issuer() -> String {
    "remit".into()
}

fn default_audience() -> String {
    "remit-gateway".into()
}

impl Default for Agents {
    fn default() -> Self {
        Self {
            max_depth: 2,
            max_ttl_seconds: 900,
            experiments: false,
            allowed_models: None,
            denied_tools: Vec::new(),
            roots: Roots::default(),
            on_denied_tool: OnDeniedTool::default(),
            trusted_stored: Vec::new(),
            unregistered: Unregistered::default(),
            actors: Vec::new(),
            remote: Vec::new(),
        }
    }
}

impl Default for Gateway {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            header_prefix: "x-remit-".into(),
            max_body_bytes: 32 << 20,
            max_stale_seconds: 300,
            path_prefixes: Vec::new(),
            passthrough_paths: Vec::new(),
            log_allows: false,
        }
    }
}
