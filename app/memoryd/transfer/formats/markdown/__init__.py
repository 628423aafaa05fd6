"""memoryd's Markdown export, other tools' pages, and free Markdown."""
