//! The bodies of Anthropic's, OpenAI's and Bedrock's inference endpoints.

use super::tools::*;
use crate::shape::Do::*;
use crate::shape::IfEmptied::{Cut, CutHolder, Stay};
use crate::shape::{Do, Kind, Role, Row, Shape};

/// Messages, Responses, Converse, and whatever a vendor takes on Bedrock or Vertex.
pub static INFERENCE: Shape = Shape::request(&[INFERENCE_ROWS]);

/// Chat Completions accepts neither an empty `tools` nor, without them, the settings for them.
pub static CHAT: Shape = Shape::request(&[
    &[
        ("tools", List(&Object(&TOOL), Cut)),
        ("tool_choice", NeedsTools(&Choice)),
        ("function_call", NeedsTools(&Choice)),
        ("parallel_tool_calls", NeedsTools(&Skip)),
    ],
    INFERENCE_ROWS,
]);

static INFERENCE_ROWS: &[Row] = &[
    ("model", Model(Role::Main)),
    ("models", List(&Model(Role::Second), Stay)),
    ("fallbacks", IfText(&Stored, &List(&Object(&SECOND_MODEL), Stay))),
    ("moderation", Object(&SECOND_MODEL)),
    ("tools", TOOLS),
    ("functions", List(&Object(&FUNCTION), Cut)),
    ("mcp_servers", SERVERS),
    ("web_search_options", HostedKey),
    ("multi_agent", Object(&MULTI_AGENT)),
    ("toolConfig", Object(&TOOL_CONFIG)),
    ("additionalModelRequestFields", Object(&VENDOR_FIELDS)),
    // Routers merge this into the request that they send on.
    ("extra_body", Object(&VENDOR_FIELDS)),
    ("tool_choice", Choice),
    ("messages", Items(&MESSAGE, CutHolder)),
    ("input", INPUT),
    ("prompt", Items(&PROMPT, Stay)),
    ("previous_response_id", Source),
    ("conversation", Stored),
    ("thread", Object(&THREAD)),
];

/// A server may ignore these, so they cannot supply the request's model.
static VENDOR_FIELDS: Shape = Shape::plain(&[
    &[
        ("model", Model(Role::Second)),
        ("previous_response_id", Stored),
        ("prompt", IfText(&Skip, &Stored)),
        ("google", Object(&GOOGLE_FIELDS)),
    ],
    INFERENCE_ROWS,
]);
static GOOGLE_FIELDS: Shape = Shape::plain(&[&[("cached_content", Stored)]]);
static MULTI_AGENT: Shape = Shape::plain(&[&[("enabled", Switch("multi_agent"))]]);
static TOOL_CONFIG: Shape =
    Shape::plain(&[&[("tools", List(&Object(&TOOL), CutHolder)), ("toolChoice", Choice)]]);
static THREAD: Shape = Shape::plain(&[&[("previous_message_id", Stored)]]);
pub static PROMPT: Shape = Shape::plain(&[&[("id", Source)]]);

/// Server-side state that is given as an object.
pub static POINTER: Shape = Shape::plain(&[&[
    ("id", Stored),
    ("gcsSource", Stored),
    ("uris", OneOrMore(&Stored, Stay)),
    ("bigquerySource", Stored),
    ("inputUri", Stored),
]])
.needs_a_key();

/// Items that tell of tools without declaring them. Any other item that has tools declares them.
const HISTORY: &[&str] = &["mcp_list_tools", "mcp_tool_listing", "tool_removal"];

const ITEM_TOOLS: Row = ("tools", IfType(HISTORY, &Skip, &IfList(&TOOLS, &Object(&TOOL_UPDATE))));
const ADDITION: Row = ("tool", IfType(HISTORY, &Skip, &IfText(&Skip, &Core(&ADDED_TOOL))));

pub static MESSAGE: Shape = Shape::plain(&[&[
    ("content", Items(&BLOCK, CutHolder)),
    ("attachments", Items(&TOOL_CHANGE, Stay)),
    ITEM_TOOLS,
]]);

static BLOCK: Shape = Shape::plain(&[&[
    ADDITION,
    ITEM_TOOLS,
    ("tool_changes", Items(&TOOL_CHANGE, Stay)),
    ("toolAddition", Core(&TOOL_CHANGE)),
]]);

pub static TOOL_CHANGE: Shape = Shape::plain(&[&[ADDITION, ITEM_TOOLS]]);

pub const INPUT: Do = Items(&INPUT_ITEM, Stay);

static INPUT_ITEM: Shape = Shape::plain(&[&[
    ("type", ItemType),
    ("role", ItemRole),
    ("id", ItemId),
    ("content", Items(&BLOCK, CutHolder)),
    ITEM_TOOLS,
    ("added_tools", TOOLS),
]]);

/// An input item that has proved to be an `item_reference`, whose `type` is optional.
pub static ITEM_POINTER: Shape = Shape::plain(&[&[("id", Stored)]]);

pub static MESSAGE_BATCH: Shape = Shape::request(&[&[("requests", List(&Object(&BATCH_ENTRY), Stay))]]);
static BATCH_ENTRY: Shape = Shape::plain(&[&[("params", Object(&INFERENCE))]]).needs_a_key();

pub static FILE_BATCH: Shape = Shape::request(&[&[("input_file_id", Source)]]);
pub static CONVERSATION: Shape = Shape::request(&[&[("items", INPUT)]]);

/// Completions, embeddings, moderations, audio and images.
pub static MODEL_ONLY: Shape = Shape::request(&[&[
    ("model", Model(Role::MainOrDefault)),
    ("svg", Object(&SECOND_MODEL)),
    ("tools", TOOLS),
]]);

pub static VIDEO_EDIT: Shape = Shape::request(&[&[("video", Source), ("model", Model(Role::MainOrDefault))]]);

pub static BEDROCK_COUNT: Shape = Shape::request(&[&[("input", Object(&COUNTED))]]);
static COUNTED: Shape =
    Shape::plain(&[&[("converse", Object(&CONVERSE)), ("invokeModel", Object(&INVOCATION))]])
        .other_keys(Refuse);
static CONVERSE: Shape = Shape::new(Kind::SubRequest, &[INFERENCE_ROWS]);
static INVOCATION: Shape = Shape::plain(&[&[("body", Base64(&INFERENCE))]]);

pub static BEDROCK_ASYNC: Shape =
    Shape::request(&[&[("modelId", Model(Role::Main)), ("modelInput", Object(&CONVERSE))]]);
