openapi: 3.0.3
info: {title: desk, version: "1"}
security: [{key: []}]
paths:
  /tickets:
    get:
      operationId: listTickets
      responses:
        "200": {description: The caller's newest tickets}
    post:
      operationId: createTicket
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [title]
              properties:
                title: {type: string, maxLength: 100}
      responses:
        "201":
          description: The ticket
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: {type: integer}
                  title: {type: string}
  /tickets/{id}:
    get:
      operationId: showTicket
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses:
        "200": {description: The ticket and its first comments}
  /tickets/{id}/comments:
    post:
      operationId: createComment
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [body]
              properties:
                body: {type: string, maxLength: 200}
      responses:
        "201": {description: The comment}
  /duplicates:
    get:
      operationId: countDuplicates
      responses:
        "200": {description: How many of the caller's newest tickets share their title}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Api-Key}
