"""TOON: memoryd's export, the public standard, and kavach's unrelated block format of the same name."""
