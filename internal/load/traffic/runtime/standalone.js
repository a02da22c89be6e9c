// The script on its own: each iteration sends every operation to BASE_URL.

const SERIALS_PER_USER = 1e7;

/** @returns {Client} */
function standaloneClient() {
  if (!__ENV.BASE_URL) throw new Error('set BASE_URL to the service, as in: k6 run -e BASE_URL=http://localhost:8080 FILE');
  const settings = { url: __ENV.BASE_URL, bearer: __ENV.BEARER_TOKEN, apiKey: __ENV.API_KEY, basic: __ENV.BASIC_AUTH };
  settings.secrets = [settings.bearer, settings.apiKey, settings.basic].filter(Boolean);
  // The clock keeps unique values apart from those of earlier runs.
  return new Client('head', settings, __VU, __ENV.SEED || Date.now());
}

export default function () {
  const client = (clients.head ??= standaloneClient());
  PLAN.operations.forEach((operation, index) => {
    const [request] = operation.problem ? [] : client.prepare(index, __VU * SERIALS_PER_USER + __ITER, 1);
    const answer = request && client.send(request, PLAN.timeoutMs, true);
    const passed = check(answer, { [nameOf(operation).replace(/::/g, ':')]: () => Boolean(answer) && succeeded(answer.status) });
    if (!passed && __ITER === 0) console.warn(`${nameOf(operation)}: ${answer ? client.describe(answer) : operation.problem?.message || client.problem}`);
  });
}
