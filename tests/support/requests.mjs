// Reads a request's body in any of the three wire formats.
export const itemsOf = (body) => body.messages ?? body.input

export const partsOf = (item) =>
  typeof item.content === 'string' ? [{ type: 'text', text: item.content }] : (item.content ?? [])

export const allParts = (body) => itemsOf(body).flatMap(partsOf)

export const textsOf = (body, role) =>
  itemsOf(body)
    .filter((item) => item.role === role)
    .flatMap(partsOf)
    .flatMap((part) => part.text ?? [])

export const limitOf = (body) => body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens

export const toolNames = (body) => body.tools.map((tool) => (tool.function ?? tool).name)

export const hasImage = (body) => /"type":"(image|image_url|input_image)"/.test(JSON.stringify(itemsOf(body)))

/** About four characters make a token. */
export const tokensIn = (body) => Math.ceil(JSON.stringify([body.system, itemsOf(body), body.tools]).length / 4)

/** All of a request that stays the same from step to step. */
export const shapeOf = (body) => ({ ...body, messages: undefined, input: undefined, firstRole: itemsOf(body)[0].role })
