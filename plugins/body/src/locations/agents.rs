//! The bodies of the endpoints for agents, assistants, live sessions, evaluations and tuning.

use super::gemini::AGENT_CONFIG;
use super::inference::{INFERENCE, INPUT, MESSAGE, PROMPT};
use super::tools::*;
use crate::shape::Do::*;
use crate::shape::IfEmptied::Stay;
use crate::shape::{Do, Role, Row, Shape};

/// Anthropic, OpenAI and Google all use `/v1/agents`, so one shape reads the three.
pub static AGENT: Shape = Shape::request(&[AGENT_ROWS]);

static AGENT_ROWS: &[Row] = &[
    ("model", IfText(&Model(Role::Main), &Object(&MODEL_BY_ID))),
    ("tools", TOOLS),
    ("tool_choice", Choice),
    ("mcp_servers", SERVERS),
    ("multiagent", Object(&TEAM)),
    ("multi_agent", Object(&SUBAGENTS)),
    ("agent", IfText(&Source, &Object(&INLINE_AGENT))),
    ("agent_id", Source),
    ("agent_config", Object(&AGENT_CONFIG)),
    ("base_agent", Source),
    ("assistant_id", Source),
    ("workflow", Source),
    ("target", Object(&AUTOMATION_TARGET)),
    ("session_id", Source),
    ("input", INPUT),
    ("events", Items(&EVENT, Stay)),
    ("initial_events", Items(&EVENT, Stay)),
    ("thread", Object(&THREAD)),
    ("additional_messages", Items(&MESSAGE, Stay)),
];

static MODEL_BY_ID: Shape = Shape::plain(&[&[("id", Model(Role::Main))]]).needs_a_key();
static INLINE_AGENT: Shape = Shape::plain(&[&[("id", Source)], AGENT_ROWS]);
static AUTOMATION_TARGET: Shape = Shape::plain(&[AGENT_ROWS]);
static SUBAGENTS: Shape = Shape::plain(&[&[("enabled", Switch("multi_agent"))]]);
static THREAD: Shape = Shape::plain(&[&[("messages", Items(&MESSAGE, Stay))]]);

static EVENT: Shape =
    Shape::plain(&[&[("outcome", Items(&EVENT, Stay)), ("model", Model(Role::Second)), ("tools", TOOLS)]]);

static TEAMMATE: Do = IfText(&Stored, &Object(&TEAM));

static TEAM: Shape = Shape::plain(&[&[
    ("agents", List(&TEAMMATE, Stay)),
    ("predefined_agents", List(&TEAMMATE, Stay)),
    ("advisor", Object(&TEAM)),
    ("subagents", Object(&TEAM)),
    ("workflows", Object(&TEAM)),
    ("id", Stored),
    ("model", Model(Role::Second)),
    ("tools", TOOLS),
    ("mcp_servers", SERVERS),
]]);

pub static SESSION: Shape = Shape::request(&[&[("session", Object(&WRAPPED_SESSION))]]);
pub static BARE_SESSION: Shape = Shape::request(&[SESSION_ROWS]);
pub static TRANSCRIPTION_SESSION: Shape = Shape::request(&[
    &[
        ("audio", Object(&TRANSCRIBING)),
        ("input_audio_transcription", Object(&TRANSCRIBING)),
        ("model", Model(Role::Second)),
    ],
    SESSION_ROWS,
]);

static WRAPPED_SESSION: Shape = Shape::plain(&[SESSION_ROWS]);

static SESSION_ROWS: &[Row] = &[
    ("model", Model(Role::MainOrDefault)),
    ("tools", TOOLS),
    ("tool_choice", Choice),
    ("prompt", Items(&PROMPT, Stay)),
    ("audio", IfType(&["transcription"], &Object(&TRANSCRIBING), &Object(&AUDIO))),
    ("input_audio_transcription", Object(&SECOND_MODEL)),
    ("delegation", Object(&DELEGATION)),
    ("input", INPUT),
];

static AUDIO: Shape = Shape::plain(&[&[("input", Object(&AUDIO)), ("transcription", Object(&SECOND_MODEL))]]);

/// In a session that only transcribes, that model is the main one.
static TRANSCRIBING: Shape = Shape::plain(&[&[
    ("input", Object(&TRANSCRIBING)),
    ("transcription", Object(&TRANSCRIBING)),
    ("model", Model(Role::MainOrDefault)),
]]);

static DELEGATION: Shape =
    Shape::plain(&[&[("responses", Object(&INFERENCE)), ("decisions", Object(&SECOND_MODEL))]]);

/// Evaluations, fine-tuning jobs and graders.
pub static GRADING: Shape = Shape::request(&[&[("model", Model(Role::Main))], GRADER_ROWS]);

static GRADER: Shape = Shape::plain(&[GRADER_ROWS]);
/// One grader, or several by name.
static GRADERS: Shape = Shape::plain(&[GRADER_ROWS]).other_keys(Items(&GRADER, Stay));

static GRADER_ROWS: &[Row] = &[
    ("model", Model(Role::Second)),
    ("tools", TOOLS),
    ("testing_criteria", Items(&GRADER, Stay)),
    ("data_source", Object(&GRADER)),
    ("sampling_params", Object(&GRADER)),
    ("method", Object(&GRADER)),
    ("reinforcement", Object(&GRADER)),
    ("grader", Object(&GRADER)),
    ("graders", Items(&GRADERS, Stay)),
];
