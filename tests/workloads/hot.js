/** @param {number} count */
function churn(count) {
    let sum = 1;
    for (let i = 0; i < count; i++) {
        sum = (sum * 31 + i) % 1000003;
    }
    return sum;
}

function drive() {
    let total = 0;
    for (let i = 0; i < 3000; i++) {
        total += churn(5000);
    }
    return total;
}

drive();
