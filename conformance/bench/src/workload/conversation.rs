//! A coding agent's conversation, in each provider's form: it reads one source file after another.

use serde_json::{Map, Value, json};

use super::text::Writer;

pub const CLAUDE: &str = "claude-sonnet-4-5";

#[derive(Clone, Copy)]
pub enum Api {
    Anthropic,
    Responses,
    Chat,
    Gemini,
    Bedrock,
}

impl Api {
    pub fn path(self) -> &'static str {
        match self {
            Self::Anthropic => "/v1/messages",
            Self::Responses => "/v1/responses",
            Self::Chat => "/v1/chat/completions",
            Self::Gemini => "/v1beta/models/gemini-2.5-pro:generateContent",
            Self::Bedrock => "/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/converse",
        }
    }

    /// A body of about `size` bytes.
    pub fn conversation(self, size: usize, seed: u64) -> Value {
        let mut writer = Writer::new(seed);
        let system = writer.prose((size / 16).min(12_000));
        let (tool_count, properties) = if size < 20_000 { (2, 1) } else { (18, 4) };
        let tools: Vec<_> = (0..tool_count).map(|index| self.tool(&mut writer, index, properties)).collect();

        let length = |value: Value| value.to_string().len();
        let mut left = size.saturating_sub(length(self.whole(&system, &tools, &[])));
        let mut history = Vec::new();
        while history.is_empty() || left > 600 {
            let file_length = writer.rng.usize(1_000..9_000).min(left.saturating_sub(400) * 15 / 16);
            let turn = self.turn(&mut writer, file_length);
            left = left.saturating_sub(length(json!(turn)));
            history.extend(turn);
        }
        self.whole(&system, &tools, &history)
    }

    pub fn tool(self, writer: &mut Writer, index: usize, properties: usize) -> Value {
        let (name, description) = (format!("{}_{index}", writer.name()), writer.prose(properties * 120));
        let properties: Map<_, _> = (0..properties)
            .map(|_| (writer.name(), json!({"type": "string", "description": writer.prose(60)})))
            .collect();
        let required: Vec<_> = properties.keys().take(2).collect();
        let schema = json!({"type": "object", "properties": properties, "required": required});
        let function = json!({"name": name, "description": description, "parameters": schema});
        match self {
            Self::Anthropic => json!({"name": name, "description": description, "input_schema": schema}),
            Self::Responses => {
                json!({"type": "function", "name": name, "description": description, "parameters": schema})
            }
            Self::Chat => json!({"type": "function", "function": function}),
            Self::Gemini => function,
            Self::Bedrock => {
                json!({"toolSpec": {"name": name, "description": description, "inputSchema": {"json": schema}}})
            }
        }
    }

    fn turn(self, writer: &mut Writer, file_length: usize) -> Vec<Value> {
        let (said, file) = (writer.prose(file_length / 20 + 20), writer.code(file_length));
        let (id, name) = (format!("call_{:016x}", writer.rng.u64(..)), "read_file");
        let input = json!({"path": format!("src/{}/{}.rs", writer.name(), writer.name())});
        match self {
            Self::Anthropic => vec![
                json!({"role": "assistant", "content": [
                    {"type": "text", "text": said},
                    {"type": "tool_use", "id": id, "name": name, "input": input},
                ]}),
                json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": file}]}),
            ],
            Self::Responses => vec![
                json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": said}]}),
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()}),
                json!({"type": "function_call_output", "call_id": id, "output": file}),
            ],
            Self::Chat => vec![
                json!({"role": "assistant", "content": said, "tool_calls": [
                    {"id": id, "type": "function", "function": {"name": name, "arguments": input.to_string()}},
                ]}),
                json!({"role": "tool", "tool_call_id": id, "content": file}),
            ],
            Self::Gemini => vec![
                json!({"role": "model", "parts": [{"text": said}, {"functionCall": {"name": name, "args": input}}]}),
                json!({"role": "user", "parts": [{"functionResponse": {"name": name, "response": {"output": file}}}]}),
            ],
            Self::Bedrock => vec![
                json!({"role": "assistant", "content": [
                    {"text": said},
                    {"toolUse": {"toolUseId": id, "name": name, "input": input}},
                ]}),
                json!({"role": "user", "content": [{"toolResult": {"toolUseId": id, "content": [{"text": file}]}}]}),
            ],
        }
    }

    fn whole(self, system: &str, tools: &[Value], history: &[Value]) -> Value {
        match self {
            Self::Anthropic => {
                json!({"model": CLAUDE, "max_tokens": 8192, "system": system, "messages": history, "tools": tools})
            }
            Self::Responses => {
                json!({"model": "gpt-5", "instructions": system, "input": history, "tools": tools})
            }
            Self::Chat => {
                let messages = [&[json!({"role": "system", "content": system})], history].concat();
                json!({"model": "gpt-5", "messages": messages, "tools": tools})
            }
            Self::Gemini => json!({
                "systemInstruction": {"parts": [{"text": system}]},
                "contents": history,
                "tools": [{"functionDeclarations": tools}],
            }),
            Self::Bedrock => {
                json!({"system": [{"text": system}], "messages": history, "toolConfig": {"tools": tools}})
            }
        }
    }
}
