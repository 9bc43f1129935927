name: ini
version: 0.1.0
description: Keeps an INI file's settings

# Without the Rust SDK, the manifest spells out each kind's JSON Schema.
kinds:
  ini.managed:
    schema:
      description: An INI file that holds these settings and no others.
      type: object
      additionalProperties: false
      required: [path, sections]
      properties:
        path:
          description: Where the file lives.
          type: string
          minLength: 1
          x-saltern: { grant: file, parents: true, replace: true }
        sections:
          description: The settings, by section and name.
          type: object
          additionalProperties: { type: object, additionalProperties: { type: string } }
