"""A stand-in for the Anthropic, OpenAI and Gemini APIs that makes a fixed list of tool calls.

A script is a list of steps, and each request of an agent gets that agent's next step. The place in
the script is kept here, since compaction takes earlier calls out of the requests. A step is a dict
with a `label`, and with these keys:

    call     the tool call to make. A step without one ends the agent's turn.
    full     report that the context is full, so that the client compacts it
    task     with `agent` and `steps`, the name and the script of the subagent that the call starts
    detached the call returns while its subagent runs, and the next call waits for it
    command  what the person runs before the next step
"""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MAIN = "main"
DONE = "Done."
PAGE = "A page from outside."
SUMMARY = "The work so far, in short."
# Claude Code does not wait for a slow MCP server, so a call that came too early is made again.
TOO_EARLY = "No such tool available"
MOST_REPEATS = 30
FULL = 990_000  # tokens
# How Claude Code, Codex and Copilot CLI ask for a summary. Gemini CLI uses another endpoint.
ASKS_FOR_A_SUMMARY = (
    "create a detailed summary of the conversation",
    "CONTEXT CHECKPOINT COMPACTION",
    "conversation history will be compacted",
)


def parts(request):
    """The pieces of the conversation, in any dialect."""
    found = list(request.get("input", []))
    for message in request.get("messages", []):
        if isinstance(message["content"], list):
            found += message["content"]
        else:
            found.append(message)
    for content in request.get("contents", []):
        found += content["parts"]
    return found


def result_of(request, call_id):
    """What the client has told the model of a call, as JSON text."""
    if call_id is None:
        return None
    for part in parts(request):
        if part.get("tool_use_id") == call_id:
            return json.dumps(part.get("content"))
        if part.get("call_id") == call_id and "output" in part:
            return json.dumps(part["output"])
        if part.get("functionResponse", {}).get("id", "").endswith(call_id):
            return json.dumps(part["functionResponse"]["response"])
    return None


def as_text(value):
    """Every string in a request, unescaped, so that a test can look for a fact as it is written."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(filter(None, map(as_text, value)))
    if isinstance(value, str):
        return value
    return ""


def was_given(request, task):
    """A parent's requests hold the task too, but only in the call that handed it over."""
    of_a_call = {"tool_use_id", "input", "call_id", "functionCall", "functionResponse"}
    return any(task in as_text(part) for part in parts(request) if not of_a_call & part.keys())


def is_a_turn(request):
    """Clients also ask the model for titles and the like, and offer it no tools for those."""
    if "input" in request:
        return "format" not in request.get("text", {})
    return bool(request.get("tools"))


def asks_for_a_summary(request):
    latest = as_text(parts(request)[-3:])
    return any(words in latest for words in ASKS_FOR_A_SUMMARY)


class Agent:
    """The main agent or a subagent, and how far it has come."""

    def __init__(self, name, steps, task=""):
        self.name, self.steps, self.task = name, list(steps), task
        self.last_step = {}
        self.last_call_id = None
        self.summary_due = None  # the words of the summary that its full context waits for
        self.repeats = 0


class Script:
    def __init__(self, run_command):
        self.run_command = run_command
        self.main = Agent(MAIN, [])
        self.subagents = []
        self.requests, self.results = [], {}
        self.answers = 0
        self.changed = threading.Condition()

    def begin_turn(self, label, steps):
        """The person has sent a prompt."""
        self.main.steps = list(steps)
        self.main.last_step, self.main.last_call_id = {"label": label}, None

    def wait_for_end_of_turn(self, seconds):
        with self.changed:
            return self.changed.wait_for(lambda: not self.main.last_step, seconds)

    def check_all_taken(self):
        for agent in (self.main, *self.subagents):
            assert not agent.steps, f"{agent.name} stopped before {agent.steps}"
            assert not agent.summary_due, f"The context of {agent.name} was not compacted."
        assert "call" not in self.main.last_step, f"{self.main.last_step} got no answer."

    def summary(self, request):
        """A subagent's summary holds its task, by which its requests are known."""
        agent = self._sender(request)
        return f"{agent.summary_due or SUMMARY} {agent.task}"

    def answer(self, request):
        """Returns the tool call or the text, an id for it, and the tokens to report."""
        with self.changed:
            self.answers += 1
            call_id = f"call_{self.answers:04}"
            if asks_for_a_summary(request):
                return self.summary(request), call_id, 1
            if not is_a_turn(request):
                return DONE, call_id, 1
            agent = self._sender(request)
            if agent is not self.main:
                # Codex would wait in vain for a subagent that had already finished.
                self.changed.wait_for(lambda: not self.main.last_step.get("detached"))
            step = self._next_step(agent, request)
            agent.last_step, agent.last_call_id = step, call_id
            self.changed.notify_all()
            if step.get("full"):
                agent.summary_due = f"{SUMMARY} ({call_id})"
                return step["call"], call_id, FULL
            return step.get("call", DONE), call_id, 1

    def _sender(self, request):
        for subagent in reversed(self.subagents):
            if was_given(request, subagent.task):
                return subagent
        return self.main

    def _next_step(self, agent, request):
        label = agent.last_step.get("label")
        result = result_of(request, agent.last_call_id)
        if result and TOO_EARLY in result:
            time.sleep(1)
            return self._again(agent)
        if agent.summary_due and agent.summary_due not in as_text(request):
            # Copilot CLI compacts in the background, while the agent works on.
            self.requests.append({"agent": agent.name, "after": None, "body": request})
            return self._again(agent)
        agent.summary_due = None
        self.requests.append({"agent": agent.name, "after": label, "body": request})
        if label and result:
            self.results[label] = result
        while agent.steps and "command" in agent.steps[0]:
            self.run_command(agent.steps.pop(0)["command"])
        if not agent.steps:
            return {}
        step = agent.steps.pop(0)
        if "task" in step:
            self.subagents.append(Agent(step["agent"], step["steps"], step["task"]))
        return step

    def _again(self, agent):
        agent.repeats += 1
        if agent.repeats > MOST_REPEATS:
            return {}
        return {**agent.last_step, "full": False}


def anthropic(answer, call_id, tokens):
    if isinstance(answer, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}
        stop = {"stop_reason": "end_turn"}
    else:
        block = {"type": "tool_use", "id": call_id, "name": answer["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer["args"])}
        stop = {"stop_reason": "tool_use"}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "scripted"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(answer, call_id, tokens):
    if isinstance(answer, str):
        text = {"type": "output_text", "text": answer}
        item = {"type": "message", "role": "assistant", "content": [text]}
    else:
        item = {**answer, "call_id": call_id}
        arguments = item.pop("args")
        if isinstance(arguments, str):
            item |= {"type": "custom_tool_call", "input": arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(arguments)}
    searched = []
    if item.pop("searches", False):
        action = {"type": "search", "query": "a question"}
        searched = [{"type": "web_search_call", "status": "completed", "action": action}]
    response = {"id": f"resp_{call_id}"}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return [
        {"type": "response.created", "response": response},
        *({"type": "response.output_item.done", "item": one} for one in (*searched, item)),
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def gemini(answer, call_id, tokens):
    if isinstance(answer, str):
        part = {"text": answer}
    else:
        part = {"functionCall": {**answer, "id": call_id}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 1, "totalTokenCount": tokens + 1}
    return [{"candidates": [candidate], "usageMetadata": usage}]


def stream(request, script):
    if "messages" in request:
        dialect = anthropic
    elif "contents" in request:
        dialect = gemini
    else:
        dialect = openai
    lines = []
    for event in dialect(*script.answer(request)):
        if "type" in event:
            lines.append(f"event: {event['type']}\n")
        lines.append(f"data: {json.dumps(event)}\n\n")
    return "".join(lines)


def serve(port, script):
    """Answers from a thread of its own."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            kind = "application/json"
            if "count_tokens" in self.path or "countTokens" in self.path:
                text = '{"input_tokens": 1, "totalTokens": 1}'
            elif ":generateContent" in self.path:
                text = json.dumps(gemini(script.summary(request), None, 1)[0])
            else:
                kind, text = "text/event-stream", stream(request, script)
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        def do_GET(self):
            self.send_response(200 if self.path == "/page" else 404)
            self.send_header("Content-Length", str(len(PAGE)))
            self.end_headers()
            self.wfile.write(PAGE.encode())

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
