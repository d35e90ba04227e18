// The API's page, drawn from /openapi.json. Every operation can be tried on this station.
import { fill, h, topBar } from "./dom.js";

const spec = await (await fetch("/openapi.json")).json();
const { schemas } = spec.components;

/** Paragraphs, with `code` in backticks. */
const prose = (text = "") =>
  text.split("\n\n").map((paragraph) =>
    h("p", null, paragraph.split(/`+/).map((part, index) => (index % 2 ? h("code", null, part) : part))));

const joined = (parts, glue) => parts.flatMap((part, index) => (index ? [glue, part] : [part]));
const nameOf = (schema) => schema.$ref.split("/").at(-1);

function typeOf(schema) {
  if (schema.$ref) {
    const onclick = () => (document.getElementById(nameOf(schema)).open = true);
    return h("a", { href: `#${nameOf(schema)}`, onclick }, nameOf(schema));
  }
  if (schema.anyOf) return joined(schema.anyOf.map(typeOf), " or ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" or ");
  if (schema.prefixItems) return ["[", joined(schema.prefixItems.map(typeOf), ", "), "]"];
  if (schema.items) return ["list of ", typeOf(schema.items)];
  if (schema.additionalProperties) return ["map of ", typeOf(schema.additionalProperties)];
  return schema.format === "binary" ? "file" : (schema.type ?? "anything");
}

const entry = (name, schema, required, description, control) =>
  h("li", null,
    h("div", null, h("code", null, name), " ", h("small", null, typeOf(schema), required && ", required")),
    h("div", null, prose(description), control));

const fields = (schema) =>
  h("ul.fields", null, Object.entries(schema.properties).map(([name, property]) =>
    entry(name, property, schema.required?.includes(name), property.description)));

function bodyControl(requestBody) {
  const schema = requestBody.content["application/json"]?.schema;
  if (!schema) return h("input", { type: "file", name: "body", required: true, "aria-label": "Body" });
  const { required = [] } = schemas[nameOf(schema)];
  const example = JSON.stringify(Object.fromEntries(required.map((name) => [name, ""])), null, 2);
  return [fields(schemas[nameOf(schema)]), h("textarea", { name: "body", rows: 4, "aria-label": "Body" }, example)];
}

async function attempt(method, path, form, output) {
  const { body, ...values } = Object.fromEntries(new FormData(form));
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    if (path.includes(`{${name}}`)) path = path.replace(`{${name}}`, encodeURIComponent(value));
    else if (value) query.set(name, value);
  }
  const address = `${path}${String(query) && "?"}${query}`;
  const headers = typeof body === "string" ? { "Content-Type": "application/json" } : {};
  const response = await fetch(address, { method, headers, body });
  const type = response.headers.get("Content-Type");
  const answer = type === "application/json"
    ? JSON.stringify(await response.json(), null, 2)
    : h("a", { href: address }, type);
  fill(output, h("pre", null, `${method} ${address}\n${response.status} ${response.statusText}\n\n`, answer));
}

function operation([path, method, { description, parameters = [], requestBody, responses }]) {
  const output = h("output");
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(method, path, event.target, output);
  };
  const parameter = ({ name, schema, required, description }) =>
    entry(name, schema, required, description, h("input", { name, required, "aria-label": name, placeholder: schema.default }));
  const answer = ([status, { content = {} }]) =>
    Object.entries(content).map(([type, { schema }]) => entry(status, schema, false, type));
  const [summary, ...rest] = prose(description);
  return h("details.card", null,
    h("summary", null, h("span.method", null, method), h("code", null, path), summary),
    h("form", { onsubmit },
      rest,
      parameters.length > 0 && [h("h3", null, "Parameters"), h("ul.fields", null, parameters.map(parameter))],
      requestBody && [h("h3", null, "Body"), bodyControl(requestBody)],
      h("h3", null, "Answers"),
      h("ul.fields", null, Object.entries(responses).map(answer)),
      h("button.primary", null, "Send"),
      output));
}

const operations = Object.entries(spec.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, details]) => [path, method.toUpperCase(), details]));
const tagOf = ([, , details]) => details.tags[0];

fill(document.getElementById("page"),
  topBar("The station's API", `pomograde ${spec.info.version}`, "/",
    h("a.button.plain", { href: "/openapi.json" }, "openapi.json")),
  h("main", null,
    prose(spec.info.description),
    [...new Set(operations.map(tagOf))].map((tag) =>
      [h("h2.label", null, tag), operations.filter((one) => tagOf(one) === tag).map(operation)]),
    h("h2.label", null, "Records"),
    Object.entries(schemas).map(([name, schema]) =>
      h("details.card", { id: name },
        h("summary", null, h("code", null, name), prose(schema.description)[0]),
        h("div", null, schema.properties ? fields(schema) : typeOf(schema))))));
