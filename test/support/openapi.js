import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';

/**
 * Ajv knows `nullable` only beside `type`, and no sample is null. WhatsApp's file also contradicts itself: it closes
 * parts of an `allOf`, so that no message is valid, and it calls HH:MM a `time`.
 */
function readable(key, part) {
  if (key === 'allOf') return part.map(({ additionalProperties: _closed, ...open }) => open);
  return (key === 'nullable' && part === true) || (key === 'format' && part === 'time') ? undefined : part;
}

/** Gives the errors of a value under a schema of this OpenAPI document. */
export function validatorOf(document) {
  const components = JSON.parse(JSON.stringify(document.components, readable));
  const ajv = formats(new Ajv2020({ strict: false, logger: false, validateSchema: false })).addSchema(
    { components },
    'file',
  );
  return (schema, value) => {
    const text = JSON.stringify(schema, (key, part) =>
      key === '$ref' ? `file${part}` : key === 'nullable' ? undefined : part,
    );
    return ajv.validate(JSON.parse(text), value) ? [] : ajv.errors;
  };
}
