name: postgres
version: 0.1.0
description: Roles, databases, tablespaces, schemas and extensions of PostgreSQL
capabilities:
  programs:
    # Statements come on the standard input. In a plan, the server is told to refuse changes.
    - argv: [psql, -XAtqw, --set=ON_ERROR_STOP=1, --set=VERBOSITY=terse, --dbname, "*",
             "--command=SET default_transaction_read_only = on", --file=-]
      read-only: true
    - argv: [psql, -XAtqw, --set=ON_ERROR_STOP=1, --set=VERBOSITY=terse, --dbname, "*"]
