import java.io.File;
import java.security.PrivilegedAction;
import java.security.PrivilegedExceptionAction;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.Records;

/**
 * A client of YARN for the tests. It answers each line of stdin with an application's id:
 *
 * <pre>
 * run MB VCORES GPUS SCRIPT   submits an application whose master is a shell script
 * succeed                     runs one without containers, which reports success
 * hold N MB GPUS             runs one without a master's container, which asks for N others and keeps them
 * kill ID
 * as USER QUEUE LABEL         sets these for the applications that follow, and answers "ok"; the label - is none
 * </pre>
 */
public class Client {
  static final YarnConfiguration conf = new YarnConfiguration();
  static YarnClient yarn;
  static String queue = "default", label = null;

  public static void main(String[] args) throws Exception {
    yarn = connect();
    for (Scanner in = new Scanner(System.in); in.hasNext(); ) {
      System.out.println(switch (in.next()) {
        case "run" -> run(in.nextInt(), in.nextInt(), in.nextLong(), new File(in.nextLine().trim()));
        case "succeed" -> succeed();
        case "hold" -> hold(in.nextInt(), in.nextInt(), in.nextLong());
        case "as" -> as(in.next(), in.next(), in.next());
        case "kill" -> kill(ApplicationId.fromString(in.next()));
        default -> throw new IllegalArgumentException("unknown command");
      });
    }
  }

  static YarnClient connect() {
    var client = YarnClient.createYarnClient();
    client.init(conf);
    client.start();
    return client;
  }

  static String as(String user, String newQueue, String newLabel) {
    yarn = UserGroupInformation.createRemoteUser(user).doAs((PrivilegedAction<YarnClient>) Client::connect);
    queue = newQueue;
    label = newLabel.equals("-") ? null : newLabel;
    return "ok";
  }

  static Resource resource(int mb, int vcores, long gpus) {
    var resource = Resource.newInstance(mb, vcores);
    if (gpus > 0) {
      resource.setResourceValue("yarn.io/gpu", gpus);
    }
    return resource;
  }

  static ApplicationId run(int mb, int vcores, long gpus, File script) throws Exception {
    var file = LocalResource.newInstance(URL.fromPath(new Path(script.toURI())),
        LocalResourceType.FILE, LocalResourceVisibility.PRIVATE, script.length(), script.lastModified());
    var app = yarn.createApplication().getApplicationSubmissionContext();
    app.setAMContainerSpec(ContainerLaunchContext.newInstance(Map.of("script", file), null, List.of("sh script"), null, null, null));
    app.setResource(resource(mb, vcores, gpus));
    return submit(app, YarnApplicationAttemptState.SCHEDULED);
  }

  /** Returns once the application's attempt has reached the state or any later one. */
  static ApplicationId submit(ApplicationSubmissionContext app, YarnApplicationAttemptState state) throws Exception {
    app.setQueue(queue);
    app.setNodeLabelExpression(label);
    var id = yarn.submitApplication(app);
    while (yarn.getApplicationAttempts(id).stream().noneMatch(a -> a.getYarnApplicationAttemptState().compareTo(state) >= 0)) {
      Thread.sleep(100);
    }
    return id;
  }

  static ApplicationId submitUnmanaged() throws Exception {
    var app = yarn.createApplication().getApplicationSubmissionContext();
    app.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
    app.setUnmanagedAM(true);
    return submit(app, YarnApplicationAttemptState.LAUNCHED);
  }

  static AMRMClient<ContainerRequest> register(ApplicationId id) throws Exception {
    var user = UserGroupInformation.createRemoteUser(id.toString());
    user.addToken((Token<?>) yarn.getAMRMToken(id));
    return user.doAs((PrivilegedExceptionAction<AMRMClient<ContainerRequest>>) () -> {
      AMRMClient<ContainerRequest> master = AMRMClient.createAMRMClient();
      master.init(conf);
      master.start();
      master.registerApplicationMaster("localhost", -1, "");
      return master;
    });
  }

  static ApplicationId succeed() throws Exception {
    var id = submitUnmanaged();
    try (var master = register(id)) {
      master.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
    }
    return id;
  }

  static ApplicationId hold(int containers, int mb, long gpus) throws Exception {
    var id = submitUnmanaged();
    var master = register(id);
    for (int i = 0; i < containers; i++) {
      master.addContainerRequest(new ContainerRequest(resource(mb, 1, gpus), null, null, Priority.newInstance(1), true, label));
    }
    master.allocate(0);
    return id;
  }

  static ApplicationId kill(ApplicationId id) throws Exception {
    yarn.killApplication(id);
    return id;
  }
}
