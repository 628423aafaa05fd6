"""A LangGraph assistant that remembers what a user told it in another conversation.

    pip install ".[langgraph]"
    python examples/langgraph_store.py

The model is a stand-in that repeats the notes in its prompt, so this needs no network and no key.
"""

from tempfile import TemporaryDirectory

from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime

from memoryd import Memory
from memoryd.adapters.langgraph import MemorydStore

model = RunnableLambda(lambda messages: AIMessage(f"I know this: {messages[0].text or 'nothing yet'}"))


def answer(state: MessagesState, runtime: Runtime) -> MessagesState:
    said, notes = state["messages"][-1], ("notes", "ada")
    known = runtime.store.search(notes, query=said.text, limit=1)
    if not said.text.endswith("?"):
        runtime.store.put(notes, said.id, {"text": said.text})
    prompt = SystemMessage("\n".join(note.value["text"] for note in known))
    return {"messages": [model.invoke([prompt, *state["messages"]])]}


def chat(state_dir: str, text: str) -> None:
    with Memory(state_dir=state_dir) as memory:
        store = MemorydStore(memory, project="assistant")
        graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile(store=store)
        print(f"> {text}\n{graph.invoke({'messages': [text]})['messages'][-1].text}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        chat(folder, "I am allergic to peanuts.")
        chat(folder, "I live in Lisbon.")
        chat(folder, "Is peanut sauce safe for me?")
