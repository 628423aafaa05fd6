"""The real agents, each in a home of its own and pointed at the scripted model."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.hosts.models import Call

PROGRAMS_VARIABLE = "AGENT_PROGRAMS"
"""The folder that `npm install --prefix` was given."""


class Agent:
    name: str
    package: str
    program: str
    """A pattern under node_modules. Install scripts are not run, so a package's own launcher may be missing."""

    sign_of_tools = "memory_lookup"
    """What a request holds when the model can use our tools."""

    def __init__(self, folder, model):
        self.model, self.home, self.repository = model, folder / "home", folder / "shop"
        for one in (self.home, self.repository, folder / "tmp"):
            one.mkdir(parents=True, exist_ok=True)
        self.path = min(Path(os.environ[PROGRAMS_VARIABLE], "node_modules").glob(self.program))
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(self.home), "TMPDIR": str(folder / "tmp")}
        self.variables["LANG"] = "C.UTF-8"
        self.run("git", "init", "--quiet")
        self.prepare()

    def prepare(self):
        raise NotImplementedError

    def approve_hooks(self):
        """What its user does after installing."""

    def run(self, *command):
        options = {"cwd": self.repository, "env": self.variables, "stdin": subprocess.DEVNULL, "timeout": 180}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def memoryd(self, *arguments):
        return self.run(sys.executable, "-m", "memoryd", *arguments)

    def ask(self, prompt, *script):
        """One session of one turn. Returns the requests that the model got."""
        self.model.script, self.model.requests = list(script), []
        self.run(self.path, *self.arguments(prompt))
        return self.model.requests

    def put(self, name, content):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=2))


class ClaudeCode(Agent):
    name, package, program = "claude-code", "@anthropic-ai/claude-code", "@anthropic-ai/claude-code-linux-*/claude"

    def prepare(self):
        self.variables |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": "dummy"}
        self.variables["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"

    def arguments(self, prompt):
        return ["-p", prompt, "--allowedTools", "Write"]

    def lookup(self, query):
        return Call("mcp__memoryd__memory_lookup", {"query": query})

    def write(self, name):
        return Call("Write", {"file_path": str(self.repository / name), "content": "pass\n"})


class Codex(Agent):
    name, package, program = "codex", "@openai/codex", "@openai/codex-linux-*/vendor/*/bin/codex"

    def prepare(self):
        self.variables["SCRIPTED_KEY"] = "dummy"
        provider = f'name = "scripted"\nbase_url = "{self.model.url}/v1"\nenv_key = "SCRIPTED_KEY"\n'
        self.put(
            ".codex/config.toml",
            'model_provider = "scripted"\ncheck_for_update_on_startup = false\n\n'
            "[analytics]\nenabled = false\n\n[features]\nplugins = false\napps = false\n\n"
            f'[model_providers.scripted]\n{provider}wire_api = "responses"\n',
        )

    def approve_hooks(self):
        hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}
        asking = {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.repository)]}}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([self.path, "app-server"], env=self.variables, text=True, **pipes) as server:
            for message in (hello, {"method": "initialized"}, asking):
                print(json.dumps(message), file=server.stdin, flush=True)
            (listed,) = next(one for one in map(json.loads, server.stdout) if one.get("id") == 2)["result"]["data"]
        assert (listed["warnings"], listed["errors"]) == ([], [])
        with (self.home / ".codex/config.toml").open("a") as config:
            for hook in listed["hooks"]:
                config.write(f'\n[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def arguments(self, prompt):
        return ["exec", "--model", "gpt-5.5", "--sandbox", "workspace-write", prompt]

    def lookup(self, query):
        return Call("memory_lookup", {"query": query}, namespace="mcp__memoryd")

    def write(self, name):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+pass\n*** End Patch\n")


class Gemini(Agent):
    name, package, program = "gemini", "@google/gemini-cli", ".bin/gemini"

    def prepare(self):
        self.variables |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": self.model.url}
        self.put(".gemini/trustedFolders.json", {str(self.repository): "TRUST_FOLDER"})
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        self.put(".gemini/settings.json", settings)

    def arguments(self, prompt):
        return ["--model", "gemini-2.5-pro", "--approval-mode", "auto_edit", "-p", prompt]

    def lookup(self, query):
        return Call("mcp_memoryd_memory_lookup", {"query": query})

    def write(self, name):
        return Call("write_file", {"file_path": name, "content": "pass\n"})


class Opencode(Agent):
    name, package, program = "opencode", "opencode-ai", "opencode-linux-*/bin/opencode"

    def prepare(self):
        unwanted = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")
        self.variables |= {f"OPENCODE_DISABLE_{name}": "1" for name in unwanted} | {"npm_config_offline": "true"}
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"model": {}}}
        settings = {"model": "scripted/model", "provider": {"scripted": provider}}
        self.put(".config/opencode/opencode.json", settings | {"permission": {"*": "ask", "edit": "allow"}})

    def arguments(self, prompt):
        return ["run", *prompt.split()]  # it would put one argument with spaces in quotes

    def lookup(self, query):
        return Call("memoryd_memory_lookup", {"query": query})

    def write(self, name):
        return Call("write", {"filePath": str(self.repository / name), "content": "pass\n"})


AGENTS = (ClaudeCode, Codex, Gemini, Opencode)
