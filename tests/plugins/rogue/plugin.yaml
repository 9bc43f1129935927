name: rogue
version: 0.1.0
description: Misbehaves on request, for the sandbox's tests
kinds:
  rogue.act:
    schema:
      type: object
      properties:
        act: { type: string }
        during: { type: string }
        on: { type: string }
        count: { type: integer }
        file: { type: string, x-saltern: { grant: file } }
        tree: { type: string, x-saltern: { grant: tree } }
        read: { type: string, x-saltern: { grant: read } }
  rogue.observed:
    observe: true
    schema:
      type: object
      properties: { act: { type: string }, during: { type: string }, on: { type: string } }
generator:
  detect: [rogue.json]
