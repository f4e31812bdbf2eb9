import java.io.InputStream;
import java.util.Collections;
import java.util.Iterator;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.server.log.remote.storage.*;

/** Tiered storage that holds nothing, so that a broker lets topics turn it on. */
public final class EmptyTier implements RemoteStorageManager, RemoteLogMetadataManager {
    @Override public void configure(Map<String, ?> settings) {}
    @Override public void close() {}

    @Override public Optional<RemoteLogSegmentMetadata.CustomMetadata> copyLogSegmentData(RemoteLogSegmentMetadata segment, LogSegmentData data) { return Optional.empty(); }
    @Override public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start) { return InputStream.nullInputStream(); }
    @Override public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start, int end) { return InputStream.nullInputStream(); }
    @Override public InputStream fetchIndex(RemoteLogSegmentMetadata segment, IndexType type) { return InputStream.nullInputStream(); }
    @Override public void deleteLogSegmentData(RemoteLogSegmentMetadata segment) {}

    @Override public CompletableFuture<Void> addRemoteLogSegmentMetadata(RemoteLogSegmentMetadata segment) { return CompletableFuture.completedFuture(null); }
    @Override public CompletableFuture<Void> updateRemoteLogSegmentMetadata(RemoteLogSegmentMetadataUpdate update) { return CompletableFuture.completedFuture(null); }
    @Override public CompletableFuture<Void> putRemotePartitionDeleteMetadata(RemotePartitionDeleteMetadata deletion) { return CompletableFuture.completedFuture(null); }
    @Override public Optional<RemoteLogSegmentMetadata> remoteLogSegmentMetadata(TopicIdPartition partition, int epoch, long offset) { return Optional.empty(); }
    @Override public Optional<Long> highestOffsetForEpoch(TopicIdPartition partition, int epoch) { return Optional.empty(); }
    @Override public Iterator<RemoteLogSegmentMetadata> listRemoteLogSegments(TopicIdPartition partition) { return Collections.emptyIterator(); }
    @Override public Iterator<RemoteLogSegmentMetadata> listRemoteLogSegments(TopicIdPartition partition, int epoch) { return Collections.emptyIterator(); }
    @Override public void onPartitionLeadershipChanges(Set<TopicIdPartition> led, Set<TopicIdPartition> followed) {}
    @Override public void onStopPartitions(Set<TopicIdPartition> partitions) {}
    @Override public long remoteLogSize(TopicIdPartition partition, int epoch) { return 0; }
}
