/** Calls a method that inlines another as often as its argument says. */
public class Hot {
    static long sink;

    static long mix(long value) {
        return value * value % 1000003 + value / 7;
    }

    static long churn(int count, String[] unused) {
        long sum = 1;
        for (int i = 0; i < count; i++)
            sum += mix(sum + i);
        return sum;
    }

    public static void main(String[] words) {
        for (int i = 0; i < Integer.parseInt(words[0]); i++)
            sink += churn(2000, words);
    }
}
