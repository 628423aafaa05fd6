"""A scripted model on loopback, which speaks the API of each host's maker."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from uuid import uuid4


class Call(NamedTuple):
    tool: str
    arguments: dict | str
    """Text for a tool that takes no JSON."""
    namespace: str | None = None


class Model(ThreadingHTTPServer):
    """Each request that offers tools is kept in `requests`, and gets the next step of `script`: a text or a call."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests = [], []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def step_for(self, request):
        if not request.get("tools"):  # a title or a summary
            return "Done."
        self.requests.append(json.dumps(request, ensure_ascii=False))
        return self.script.pop(0) if self.script else "Done."


def _anthropic(step):
    if is_call := isinstance(step, Call):
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid4().hex}", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if is_call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(step):
    if not isinstance(step, Call):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    elif isinstance(step.arguments, str):
        item = {"type": "custom_tool_call", "call_id": uuid4().hex, "name": step.tool, "input": step.arguments}
    else:
        item = {"type": "function_call", "call_id": uuid4().hex, "name": step.tool, "namespace": step.namespace}
        item["arguments"] = json.dumps(step.arguments)
    response = {"id": uuid4().hex}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response}


def _gemini(step):
    part = {"functionCall": {"name": step.tool, "args": step.arguments}} if isinstance(step, Call) else {"text": step}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def _chat(step):
    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": uuid4().hex, "type": "function", "function": function}]}
    else:
        delta = {"content": step}
    yield {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop" if "content" in delta else "tool_calls"}]}


_STREAMS = {"/messages": _anthropic, "/responses": _responses, ":streamGenerateContent": _gemini, "/completions": _chat}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        stream = next((one for ending, one in _STREAMS.items() if path.endswith(ending)), None)
        if stream is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in stream(self.server.step_for(request)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
