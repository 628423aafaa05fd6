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
    said, notes = state["messages"][-1], ("notes", runtime.context["user"])
    known = runtime.store.search(notes, query=said.text, limit=1)
    if not said.text.endswith("?"):
        runtime.store.put(notes, said.id, {"text": said.text})
    prompt = SystemMessage("\n".join(note.value["text"] for note in known))
    return {"messages": [model.invoke([prompt, *state["messages"]])]}


def chat(state_dir: str, user: str, text: str) -> None:
    with Memory(state_dir=state_dir) as memory:
        # Each person's notes are then their own in memoryd, and go when that user is deleted.
        store = MemorydStore(memory, project="assistant", user_namespace=("notes", "{user}"))
        graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile(store=store)
        reply = graph.invoke({"messages": [text]}, context={"user": user})["messages"][-1]
        print(f"{user}> {text}\n{reply.text}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        chat(folder, "ada", "I am allergic to peanuts.")
        chat(folder, "ada", "I live in Lisbon.")
        chat(folder, "ada", "Is peanut sauce safe for me?")
        with Memory(state_dir=folder) as memory:
            print(f"Deleted ada, with her {memory.users.delete('ada').records} notes.")
        chat(folder, "ada", "Where do I live?")
