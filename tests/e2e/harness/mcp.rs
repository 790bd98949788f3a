//! An MCP client, on the standard streams of `kward mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub struct McpClient {
    server: Child,
    answers: BufReader<ChildStdout>,
    last_id: u32,
}

impl McpClient {
    pub fn start(mut command: Command, name: &str) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client =
            Self { answers: BufReader::new(server.stdout.take().unwrap()), server, last_id: 0 };
        client.request("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": name, "version": "1"}}));
        assert_eq!(client.result()["serverInfo"]["name"], "kward");
        client.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    /// The text of the tool's result, or of its failure.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        self.begin(tool, arguments);
        self.finish()
    }

    pub fn begin(&mut self, tool: &str, arguments: Value) {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}));
    }

    pub fn finish(&mut self) -> Result<String, String> {
        let result = self.result();
        let text = result["content"][0]["text"].as_str().unwrap().into();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    fn request(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.write(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
    }

    fn write(&mut self, message: Value) {
        self.server.stdin.as_ref().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn result(&mut self) -> Value {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        let mut answer: Value = serde_json::from_str(&line).unwrap();
        assert!(answer["id"] == self.last_id && answer["error"].is_null(), "{answer}");
        answer["result"].take()
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        // The end of its input is all that it takes to end it.
        _ = self.server.wait();
    }
}
