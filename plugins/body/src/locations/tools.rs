//! Tool declarations, in every provider's form. Routers accept one provider's on another's path.

use crate::shape::Do::*;
use crate::shape::IfEmptied::{Cut, CutHolder, Stay};
use crate::shape::{Declares, Do, Fact, Kind, Role, Row, Shape};

/// What a declaration's `type` makes it. Any type that is not listed is a hosted tool.
pub static TYPES: &[(&str, Type)] = &[
    ("function", Type::Function),
    ("custom", Type::Function),
    ("namespace", Type::Wrapper),
    ("tool_definition", Type::Wrapper),
    ("mcp", Type::Server),
    ("mcp_server", Type::Server),
    ("mcp_toolset", Type::ServerReference),
    ("mcp_toolset_reference", Type::ServerReference),
    ("mcp_tool_reference", Type::Reference),
    ("tool_reference", Type::Reference),
    ("image_generation", Type::HostedModel),
    // In Gemini Interactions this covers Exa and Parallel.
    ("retrieval", Type::HostedWith("web_search")),
];

pub enum Type {
    Function,
    /// Only holds other declarations.
    Wrapper,
    Server,
    ServerReference,
    Reference,
    /// A hosted tool that runs a model, by default one of the server's choosing.
    HostedModel,
    /// A hosted tool that brings another with it.
    HostedWith(&'static str),
}

pub const TOOLS: Do = List(&Object(&TOOL), Stay);
/// Google's parser takes a lone object for a list of one.
pub const KEYED_TOOLS: Do = OneOrMore(&Object(&KEYED_TOOL), Stay);
const FUNCTIONS: Do = OneOrMore(&Object(&FUNCTION), Cut);
pub const SERVERS: Do = List(&Object(&SERVER), Stay);

pub static TOOL: Shape =
    Shape::new(Kind::Declaration(Declares::Tool), &[IDENTITY, TOOL_ROWS, ADDRESS, HOSTED_KEYS]);

static KEYED_TOOL: Shape =
    Shape::new(Kind::Declaration(Declares::KeyedTools), &[IDENTITY, TOOL_ROWS, ADDRESS])
        .other_keys(HostedKey);

const IDENTITY: &[Row] = &[("name", Note(Fact::Name)), ("type", Note(Fact::Type))];

static TOOL_ROWS: &[Row] = &[
    ("function", Object(&WRAPPED_FUNCTION)),
    ("custom", Object(&WRAPPED_FUNCTION)),
    ("toolSpec", Object(&WRAPPED_FUNCTION)),
    ("systemTool", Object(&SYSTEM_TOOL)),
    ("cachePoint", Marker),
    ("functionDeclarations", FUNCTIONS),
    ("mcpServers", OneOrMore(&Object(&SERVER), Cut)),
    // An MCP toolset lists the server's tools here. A namespace declares its own.
    ("tools", IfType(&["mcp_toolset"], &Skip, &Members(&List(&Object(&TOOL), CutHolder)))),
    ("model", Model(Role::MainOrDefault)),
    ("svg", Object(&SECOND_MODEL)),
    ("server_label", Note(Fact::ServerLabel)),
    ("mcp_server_name", Note(Fact::ServerLabel)),
];

/// Gemini's hosted tools. On Gemini's own paths every other key is one too.
const HOSTED_KEYS: &[Row] = &[
    ("codeExecution", HostedKey),
    ("computerUse", HostedKey),
    ("enterpriseWebSearch", HostedKey),
    ("exaAiSearch", HostedKey),
    ("fileSearch", HostedKey),
    ("googleMaps", HostedKey),
    ("googleSearch", HostedKey),
    ("googleSearchRetrieval", HostedKey),
    ("parallelAiSearch", HostedKey),
    ("retrieval", HostedKey),
    ("urlContext", HostedKey),
    ("rag_store_config", Object(&HOSTED_SETTINGS)),
];

/// The ways down to a retrieval tool's ranking models.
pub static HOSTED_SETTINGS: Shape = Shape::plain(&[&[
    ("vertexRagStore", Object(&HOSTED_SETTINGS)),
    ("ragRetrievalConfig", Object(&HOSTED_SETTINGS)),
    ("ranking", Object(&HOSTED_SETTINGS)),
    ("llmRanker", Object(&HOSTED_SETTINGS)),
    ("rankService", Object(&HOSTED_SETTINGS)),
    ("modelName", ModelResource(Role::Second)),
]]);

pub static SECOND_MODEL: Shape = Shape::request(&[&[("model", Model(Role::MainOrDefault))]]);

pub static FUNCTION: Shape =
    Shape::new(Kind::Declaration(Declares::Function), &[&[("name", Note(Fact::Name))]]);
static WRAPPED_FUNCTION: Shape = Shape::plain(&[&[("name", Note(Fact::FunctionName))]]).needs_a_key();
static SYSTEM_TOOL: Shape = Shape::plain(&[&[("name", Note(Fact::Type))]]).needs_a_key();

static SERVER: Shape =
    Shape::new(Kind::Declaration(Declares::Server), &[&[("name", Note(Fact::Name))], ADDRESS]);

static ADDRESS: &[Row] = &[
    ("url", Note(Fact::ServerUrl)),
    ("server_url", Note(Fact::ServerUrl)),
    ("connector_id", Note(Fact::ServerId)),
    ("tunnel_id", Note(Fact::ServerId)),
    ("transport", Object(&TRANSPORT)),
    ("streamableHttpTransport", Object(&TRANSPORT)),
];

static TRANSPORT: Shape = Shape::plain(&[&[
    ("url", Note(Fact::ServerUrl)),
    ("server_url", Note(Fact::ServerUrl)),
    ("command", Note(Fact::ServerCommand)),
]]);

/// A definition or a reference, added in the course of a conversation.
pub static ADDED_TOOL: Shape = Shape::new(
    Kind::Declaration(Declares::Reference),
    &[
        IDENTITY,
        &[
            ("definition", Core(&TOOL)),
            ("namespace", Note(Fact::Namespace)),
            ("server_name", Note(Fact::ServerLabel)),
            ("server_label", Note(Fact::ServerLabel)),
        ],
    ],
);

/// The `tools` of a `configuration_update`.
pub static TOOL_UPDATE: Shape = Shape::plain(&[&[
    ("add", List(&Object(&UPDATED_TOOL), Stay)),
    ("replace", List(&Object(&UPDATED_TOOL), Stay)),
    ("remove", Skip),
]])
.other_keys(Refuse);

static UPDATED_TOOL: Shape =
    Shape::plain(&[&[("definition", Core(&TOOL)), ("reference", Core(&ADDED_TOOL))]]).needs_a_key();

/// The ways down to the tools that a `tool_choice` names.
pub static CHOICE: Shape = Shape::plain(&[&[
    ("type", Choice),
    ("name", Choice),
    ("mode", Choice),
    ("function", Choice),
    ("custom", Choice),
    ("tool", Choice),
    ("tools", Choice),
    ("allowed_tools", Choice),
    ("allowedFunctionNames", Choice),
    ("server_label", Choice),
    ("any", NeedsTools(&Skip)),
]]);

/// An MCP server's reply, alone or in a batch.
pub static MCP_REPLY: Shape = Shape::plain(&[&[("result", Items(&MCP_RESULT, Stay))]]);
static MCP_RESULT: Shape = Shape::plain(&[&[("tools", List(&Object(&FUNCTION), Stay))]]);
