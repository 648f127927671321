openapi: 3.0.3
info: { title: Kestrel Freight's ERP (fictional), version: "1" }
paths:
  /captures:
    post:
      operationId: capture
      summary: Read the fields of an invoice.
      requestBody:
        required: true
        content: { application/pdf: { schema: { type: string, format: binary } } }
      responses:
        "200": { description: "Its number, order, supplier, amount and iban." }
        "422": { description: It cannot be read. }
  /purchase-orders/{id}:
    get:
      operationId: getOrder
      summary: Get a purchase order.
      parameters: [&id { name: id, in: path, required: true, schema: { type: string } }]
      responses:
        "200": { description: "Its supplier, amount and iban, and its payments as paidBy." }
  /payments:
    post:
      operationId: pay
      summary: Pay an invoice, and archive it.
      description: Each request makes a payment. It cannot be taken back.
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [supplier, amount, iban, number, order, invoice]
              properties:
                supplier: { type: string }
                amount: { type: number, minimum: 0.01, description: In euros. }
                iban: { type: string }
                number: { type: string }
                order: { type: string }
                invoice: { type: string, format: binary }
      responses:
        "200": { description: "The payment, with its id." }
  /payments/{id}/remittance:
    get:
      operationId: getRemittance
      summary: Get the remittance advice for the supplier.
      parameters: [*id]
      responses:
        "200":
          description: The advice.
          content: { text/plain: { schema: { type: string, format: binary } } }
