const known = {};

async function post(path, body = {}) {
  const response = await fetch(path, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json', ...(known.csrf && { 'X-CSRF-Token': known.csrf }) },
    body: JSON.stringify(body),
  });
  const answer = await response.json();
  Object.assign(known, answer);
  document.getElementById('answer').textContent = `${path} ${response.status}\n${JSON.stringify(answer, null, 2)}`;
}

const actions = {
  login: () => post('/login', { email: 'ada@example.com' }),
  cart: () => post('/cart', { product: 2 }),
  'top-up': () => post('/top-up', { amount: 50 }),
  'gift-card': () => post('/gift-card', { code: 'WELCOME' }),
  checkout: () => post('/checkout'),
  review: () => post(`/orders/${known.order}/review`, { stars: 5 }),
  cancel: () => post('/orders/1/cancel'),
};
for (const [id, action] of Object.entries(actions)) document.getElementById(id).onclick = action;
