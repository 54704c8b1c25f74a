//! The bodies of Gemini's endpoints, on the Developer API and on Vertex.

use super::inference::{INPUT, TOOL_CHANGE};
use super::tools::*;
use crate::shape::Do::*;
use crate::shape::IfEmptied::Stay;
use crate::shape::{Kind, Role, Row, Shape};

/// Generating, counting, embedding and caching, alone or in a batch.
pub static GEMINI: Shape = Shape::request(&[GEMINI_ROWS]);

static GEMINI_ROWS: &[Row] = &[
    ("model", ModelResource(Role::Main)),
    ("tools", KEYED_TOOLS),
    ("toolConfig", Object(&TOOL_CONFIG)),
    ("contents", Items(&TOOL_CHANGE, Stay)),
    ("cachedContent", Stored),
    ("generationConfig", Object(&GENERATION)),
    ("generateContentRequest", Object(&INNER)),
    ("batch", Object(&INNER)),
    ("inputConfig", Object(&BATCH_INPUT)),
    ("requests", OneOrMore(&Object(&INNER), Stay)),
    ("request", Object(&INNER)),
];

static INNER: Shape = Shape::new(Kind::SubRequest, &[GEMINI_ROWS]);
static BATCH_INPUT: Shape =
    Shape::plain(&[&[("requests", Object(&INNER)), ("fileName", Stored)]]).other_keys(Refuse);
static TOOL_CONFIG: Shape = Shape::plain(&[&[("functionCallingConfig", Choice)]]);

static GENERATION: Shape = Shape::plain(&[&[
    ("routingConfig", Object(&GENERATION)),
    ("manualMode", Object(&GENERATION)),
    ("modelName", ModelResource(Role::Second)),
    ("autoMode", ServersModel),
    ("tool_choice", Choice),
]]);

pub static PREDICTION_JOB: Shape =
    Shape::request(&[&[("model", ModelResource(Role::Main)), ("inputConfig", Stored)]]).needs_a_key();

pub static TUNING: Shape = Shape::request(&[&[
    ("baseModel", ModelResource(Role::Main)),
    ("preTunedModel", Object(&TUNED)),
    ("tunedModelSource", Object(&TUNED)),
]]);

static TUNED: Shape =
    Shape::plain(&[&[("tunedModelName", Model(Role::Main)), ("tunedModel", Model(Role::Main))]]);

pub static INTERACTION: Shape = Shape::request(&[&[
    ("model", ModelResource(Role::Main)),
    ("agent", Source),
    ("agent_config", Object(&AGENT_CONFIG)),
    ("tools", TOOLS),
    ("input", INPUT),
    ("generation_config", Object(&GENERATION)),
    ("previous_interaction_id", Source),
    ("cached_content", Stored),
]]);

pub static AGENT_CONFIG: Shape =
    Shape::plain(&[&[("model", ModelResource(Role::Main)), ("enable_bigquery_tool", Switch("bigquery"))]]);

pub static TRIGGER: Shape = Shape::request(&[&[("interaction", Object(&INTERACTION))]]);

/// The token's holder calls Google directly. Only a setup with no field mask binds it.
pub static LIVE_TOKEN: Shape =
    Shape::request(&[&[("bidiGenerateContentSetup", Object(&GEMINI)), ("fieldMask", Refuse)]]).needs_a_key();
