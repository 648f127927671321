modules: [./agent.ts]
tools:
  find_order:
    description: Look an order up.
    input: { type: object, properties: { order: { type: string } }, required: [order] }
    http: { url: "${SHOP_URL}/orders/find" }
    effect: read
  refund:
    description: Refund an order.
    input:
      { type: object, properties: { order: { type: string }, amount: { type: number } }, required: [order, amount] }
    http: { url: "${SHOP_URL}/refunds" }
    effect: idempotent
    approval: { from: [role:finance], deadline: 3 working days }
