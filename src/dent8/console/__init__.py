"""The console: pages over the operations of one open memory.

`dent8 ui` serves it on loopback to one browser (`access`). `app` has the routes. Each request is a
`Visit`, whose handler calls operations and fills a template. The key is unlocked at the terminal
and never in the browser (`key`). A form that signs is held to what its page showed: in the inbox by
`tickets` and `foresight`, and elsewhere by `acting`. Work that reads the whole log runs beside the
pages (`jobs`). `activity`, `browsing` and `searching` are reads that only these pages need.
"""
