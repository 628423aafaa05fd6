"""Alembic's entry point. memoryd runs it at start-up, inside a transaction that memoryd opened."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
