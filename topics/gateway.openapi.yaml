openapi: 3.1.0
info:
  title: Keepwarm gateway
  version: '1'
servers:
  - url: http://localhost:8081
security:
  - token: []
  - {}
paths:
  /v1/caches/{cache}/{key}:
    get:
      summary: A key's value, loaded once for the whole fleet if it is missing.
      parameters:
        - {name: cache, in: path, required: true, schema: {type: string}}
        - name: key
          in: path
          required: true
          description: Without the cache's prefix, as one percent-encoded segment of UTF-8.
          schema: {type: string, minLength: 1, maxLength: 1024}
      responses:
        '200':
          description: The bytes that Redis holds.
          content: {application/octet-stream: {}}
        '400': {$ref: '#/components/responses/Refused'}
        '401': {$ref: '#/components/responses/NoToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NoSuchRow'}
        '405': {$ref: '#/components/responses/WrongMethod'}
        '502': {$ref: '#/components/responses/OriginFailed'}
        '503': {$ref: '#/components/responses/Unavailable'}
        '504': {$ref: '#/components/responses/Late'}
  /v1/caches/{cache}:
    post:
      summary: The values of several keys. If one fails, the whole request does.
      parameters:
        - {name: cache, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: array, maxItems: 1000, items: {type: [string, integer]}}
      responses:
        '200':
          description: Each key's bytes in Base64, or null if the origin has no such row.
          content: {application/json: {schema: {type: object, additionalProperties: {type: [string, 'null']}}}}
        '400': {$ref: '#/components/responses/Refused'}
        '401': {$ref: '#/components/responses/NoToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '405': {$ref: '#/components/responses/WrongMethod'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '502': {$ref: '#/components/responses/OriginFailed'}
        '503': {$ref: '#/components/responses/Unavailable'}
        '504': {$ref: '#/components/responses/Late'}
  /v1/events:
    post:
      summary: Publishes access events.
      requestBody:
        required: true
        description: Up to 10,000 records in 1 MiB, one a line or as an array. The content type is ignored.
        content:
          application/json:
            schema: {type: array, maxItems: 10000, items: {$ref: 'access-event.schema.json'}}
          application/x-ndjson:
            schema: {type: string}
      responses:
        '202': {$ref: '#/components/responses/Accepted'}
        '400': {$ref: '#/components/responses/Refused'}
        '401': {$ref: '#/components/responses/NoToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '405': {$ref: '#/components/responses/WrongMethod'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
        '504': {$ref: '#/components/responses/Late'}
  /v1/invalidations:
    post:
      summary: Publishes invalidations of keys or tags.
      requestBody:
        required: true
        description: Up to 10,000 records in 1 MiB, one a line or as an array. The content type is ignored.
        content:
          application/json:
            schema: {type: array, maxItems: 10000, items: {$ref: 'invalidation.schema.json'}}
          application/x-ndjson:
            schema: {type: string}
      responses:
        '202': {$ref: '#/components/responses/Accepted'}
        '400': {$ref: '#/components/responses/Refused'}
        '401': {$ref: '#/components/responses/NoToken'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '405': {$ref: '#/components/responses/WrongMethod'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
        '504': {$ref: '#/components/responses/Late'}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  schemas:
    Error: {type: object, required: [error], additionalProperties: false, properties: {error: {type: string}}}
    Accepted: {type: object, required: [accepted], additionalProperties: false, properties: {accepted: {type: integer}}}
  responses:
    Accepted:
      description: Kafka has every record.
      content: {application/json: {schema: {$ref: '#/components/schemas/Accepted'}}}
    Refused:
      description: An unknown cache or route, a refused key, or a bad record. No record was sent.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    NoToken:
      description: The token is missing or wrong.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    Forbidden:
      description: A team's token does not open that cache or tag. Or no token is set, and the request came from a web page or under another host name.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    NoSuchRow:
      description: The origin has no such row.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    WrongMethod:
      description: The route takes another method.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    TooLarge:
      description: Too many bytes or records. No record was sent.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    OriginFailed:
      description: The load failed.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    Unavailable:
      description: A limit is reached, a server is away, or the cache is paused or observed.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    Late:
      description: No value, or no confirmation from Kafka, came in time. Records may still arrive.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
