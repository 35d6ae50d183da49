"""A stand-in for the Anthropic, OpenAI and Gemini APIs that makes a fixed list of tool calls."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Claude Code does not wait for a slow MCP server, so a call that came too early is made again.
TOO_EARLY = "No such tool available"


def tool_results(request):
    """What the client has told the model of each call so far, as text."""
    results = [
        block.get("content")
        for message in request.get("messages", [])
        for block in (message["content"] if isinstance(message["content"], list) else [])
        if block["type"] == "tool_result"
    ]
    results += [
        item["output"]
        for item in request.get("input", [])
        if item.get("type", "").endswith("_call_output")
    ]
    results += [
        part["functionResponse"]["response"]
        for content in request.get("contents", [])
        for part in content["parts"]
        if "functionResponse" in part
    ]
    return [json.dumps(result) for result in results]


def answered(request):
    return [result for result in tool_results(request) if TOO_EARLY not in result]


def is_a_turn(request):
    """Clients also ask the model for titles and summaries, and offer it no tools for those."""
    if "input" in request:
        return "format" not in request.get("text", {})
    return bool(request.get("tools"))


def anthropic(call, n):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{n}", "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["args"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{n}", "type": "message", "role": "assistant", "model": "scripted"}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(call, n):
    if not call:
        text = {"type": "output_text", "text": "Done."}
        item = {"type": "message", "role": "assistant", "content": [text]}
    else:
        item = {**call, "call_id": f"call_{n}"}
        if isinstance(arguments := item.pop("args"), str):
            item |= {"type": "custom_tool_call", "input": arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(arguments)}
    return [
        {"type": "response.created", "response": {"id": f"resp_{n}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{n}"}},
    ]


def gemini(call, n):
    part = {"functionCall": call} if call else {"text": "Done."}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    return [{"candidates": [candidate], "usageMetadata": usage}]


def stream(request, calls):
    results, done = tool_results(request), len(answered(request))
    if results and TOO_EARLY in results[-1]:
        time.sleep(1)
    call = calls[done] if is_a_turn(request) and done < len(calls) else None
    dialect = anthropic if "messages" in request else gemini if "contents" in request else openai
    return "".join(
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in dialect(call, len(results))
    )


def serve(port, calls):
    """Answers from a thread of its own. Returns the list that the turns' requests are added to."""
    turns = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            kind = "application/json"
            if "count_tokens" in self.path or "countTokens" in self.path:
                text = '{"input_tokens": 1, "totalTokens": 1}'
            elif ":generateContent" in self.path:
                text = json.dumps(gemini(None, 0)[0])
            else:
                turns.extend([request] * is_a_turn(request))
                kind, text = "text/event-stream", stream(request, calls)
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return turns
