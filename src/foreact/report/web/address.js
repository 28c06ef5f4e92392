// What a page shows is in its address, after the #, so that it can be kept and sent.

/** @returns {Record<string, string>} */
export const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Without the empty values. @param {Record<string, unknown>} values */
export const queryOf = (values) =>
  String(new URLSearchParams(Object.entries(values).filter(([, value]) => `${value ?? ""}`)));

/** Silently, and with no entry in the browser's history. @param {Record<string, unknown>} changes */
export function writeAddress(changes) {
  history.replaceState(null, "", `#${queryOf({ ...readAddress(), ...changes })}`);
}

/** Keeps a form and the address alike. @param {HTMLFormElement} form @param {() => void} onChange */
export function bindFilters(form, onChange) {
  const fields = [...form.querySelectorAll("[name]")];
  const fill = () => {
    const values = readAddress();
    for (const field of fields) {
      if (field.options) offer(field, [values[field.name] ?? ""]);
      field.value = values[field.name] ?? "";
    }
  };
  form.onsubmit = (submit) => submit.preventDefault();
  form.oninput = ({ target }) => {
    writeAddress({ [target.name]: target.value, before: null });
    onChange();
  };
  addEventListener("hashchange", () => {
    fill();
    onChange();
  });
  fill();
}

/** Adds the choices that are missing. @param {HTMLSelectElement} select @param {string[]} values */
export function offer(select, values, labelOf = (value) => value) {
  const known = new Set([...select.options].map(({ value }) => value));
  for (const value of new Set(values).difference(known)) {
    select.add(new Option(labelOf(value), value));
  }
}
