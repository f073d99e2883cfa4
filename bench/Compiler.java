import java.nio.file.Files;
import java.nio.file.Path;
import javax.tools.ToolProvider;

/** Keeps javac busy with type inference, whose stacks are deep and seldom repeat. */
public class Compiler {
    public static void main(String[] arguments) throws Exception {
        StringBuilder text = new StringBuilder("import java.util.*;\nimport java.util.stream.*;\nclass Inferred {\n");

        for (int number = 0; number < 500; number++) {
            text.append("Map<Integer, Set<String>> group" + number + "(List<Optional<String>> words) {\n");
            text.append("return words.stream().flatMap(Optional::stream).filter(word -> word.length() != " + number);
            text.append(").collect(Collectors.groupingBy(word -> word.length(), Collectors.toSet())); }\n");
        }
        Files.writeString(Path.of("Inferred.java"), text.append("}\n"));
        for (int round = 0; round < 4; round++) {
            ToolProvider.getSystemJavaCompiler().run(null, null, null, "Inferred.java");
        }
    }
}
